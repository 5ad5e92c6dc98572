# Each target creates the virtual environment that it needs.

VENV ?= .venv
ISAACLAB_VENV ?= .venv-isaaclab

# The Python of a version: the one on PATH if it runs, or else pyenv's.
find-python = $(shell python$(1) -c 'import sys; print(sys.executable)' 2>/dev/null \
	|| PYENV_VERSION=$$(pyenv latest $(1) 2>/dev/null) pyenv which python$(1) 2>/dev/null)

# Not plain python3, which may be 3.15: ONNX Runtime has no build for that yet.
PYTHON ?= $(or $(call find-python,$(shell cat .python-version)),$(call find-python,3.13),$(PYTHON312))
PYTHON312 ?= $(call find-python,3.12)

.PHONY: train demo test test-isaaclab lint $(VENV) $(ISAACLAB_VENV)

train: $(VENV)/installed
	$(VENV)/bin/python -m ppo.train --task Solenopsis-Smooth-v0 --agent quick $(ARGS)

demo: $(VENV)/installed
	$(VENV)/bin/python -m ppo.play --checkpoint pretrained --task Solenopsis-Smooth-v0 $(ARGS)

test: $(VENV)/installed-dev
	$(VENV)/bin/python -m pytest --ignore=tests/isaaclab $(ARGS)

# The import comes first so that a broken install fails; the tests themselves would skip.
test-isaaclab: $(ISAACLAB_VENV)/installed
	$(ISAACLAB_VENV)/bin/python -c "import isaaclab"
	WHEELLEG_REQUIRE_ISAACLAB=1 $(ISAACLAB_VENV)/bin/python -m pytest tests/isaaclab $(ARGS)

lint: $(VENV)/installed-dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

$(VENV): $(VENV)/installed-dev
$(ISAACLAB_VENV): $(ISAACLAB_VENV)/installed

$(VENV)/bin/pip:
	@test -n "$(PYTHON)" || { echo "error: wheelleg-gym needs Python 3.12 to 3.14; install one, or set PYTHON" >&2; exit 2; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: setup.cfg | $(VENV)/bin/pip
	$(VENV)/bin/python -m pip install --editable .
	touch $@

$(VENV)/installed-dev: setup.cfg | $(VENV)/bin/pip
	$(VENV)/bin/python -m pip install --editable ".[dev]"
	touch $@ $(VENV)/installed

$(ISAACLAB_VENV)/bin/pip:
	@test -n "$(PYTHON312)" || { echo "error: Isaac Lab needs Python 3.12; install it, or set PYTHON312" >&2; exit 2; }
	"$(PYTHON312)" -m venv $(ISAACLAB_VENV)

$(ISAACLAB_VENV)/installed: setup.cfg | $(ISAACLAB_VENV)/bin/pip
	$(ISAACLAB_VENV)/bin/python -m pip install --editable ".[isaaclab]" pytest
	touch $@

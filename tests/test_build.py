import importlib.util
import io
import shutil
import subprocess
import sys
from importlib.resources import files

import numpy as np
import pytest
import torch

from wheelleg_gym.build import TaskSpec, load_task, make_task
from wheelleg_gym.errors import InputError

OWN_TASK = """
extends: Solenopsis-Smooth-v0
robot: {urdf: robot.urdf}
terrain:
  rows: 1
  columns: 1
  kinds: [{type: height_map, file: hill.npy}]
"""


def through_a_checkpoint(spec):
    buffer = io.BytesIO()
    torch.save(spec.to_dict(), buffer)
    return torch.load(io.BytesIO(buffer.getvalue()), weights_only=True)


def first_step(spec):
    task = make_task(spec, 2, device="cpu")
    task.reset()
    return task.step(torch.ones(2, 8)).critic_obs


@pytest.fixture
def own_task(tmp_path):
    folder = tmp_path / "own"
    folder.mkdir()
    (folder / "robot.urdf").write_bytes((files("wheelleg_gym.robot") / "assets/solenopsis.urdf").read_bytes())
    np.save(folder / "hill.npy", np.full((4, 4), 0.25))
    (folder / "hill_task.yaml").write_text(OWN_TASK)
    return folder / "hill_task.yaml"


def test_a_task_is_named_by_its_id_or_its_file(own_task):
    assert load_task("Smooth-Deeprobotics-M20-v0").name == "Solenopsis-Smooth-v0"
    assert load_task(own_task).name == "hill_task"


def test_a_saved_task_runs_without_its_files(own_task):
    spec = load_task(own_task)
    saved = through_a_checkpoint(spec)
    shutil.rmtree(own_task.parent)
    rebuilt = TaskSpec.from_dict(saved)
    assert rebuilt.config == spec.config
    assert torch.equal(first_step(rebuilt), first_step(spec))
    changed = rebuilt.with_overrides({"robot.actuators.knees.stiffness": 40, "terrain.rows": 2})
    assert changed.robot.actuators.stiffness[0] == 40
    np.testing.assert_allclose(changed.terrain.origins[:, 0, 2], [0.25, 0.25])


def test_overrides_that_change_the_model_or_the_map_read_their_files(own_task):
    np.save(own_task.with_name("pit.npy"), np.full((4, 4), -0.5))
    overrides = {"robot.wheels.radius": 0.1, "terrain.kinds.0.file": own_task.with_name("pit.npy")}
    changed = load_task(own_task).with_overrides(overrides)
    assert changed.model.wheels[0].radius == 0.1
    assert changed.terrain.origins[0, 0, 2] == pytest.approx(-0.5)


@pytest.mark.parametrize(
    "override",
    [
        {"rewards.mine": {"function": "untrusted_module:term", "weight": 1}},
        {"terrain.kinds": [{"type": "function", "function": "untrusted_module:ground"}]},
    ],
)
def test_a_saved_task_names_no_module_without_leave(override):
    saved = through_a_checkpoint(load_task("Solenopsis-Flat-v0", override))
    with pytest.raises(InputError, match="--allow_module untrusted_module"):
        TaskSpec.from_dict(saved, allowed_modules=["another_module"])
    assert TaskSpec.from_dict(saved, allowed_modules=["untrusted_module"]).modules == {"untrusted_module"}
    assert "untrusted_module" not in sys.modules


def test_a_module_that_is_already_imported_needs_leave_too():
    saved = load_task("Solenopsis-Flat-v0", {"rewards.mine": {"function": "os:getcwd", "weight": 1}}).to_dict()
    with pytest.raises(InputError, match="runs code from os"):
        TaskSpec.from_dict(saved)


@pytest.mark.parametrize("key", ["name", "config", "model", "height_maps"])
def test_a_damaged_saved_task_is_refused(own_task, key):
    saved = load_task(own_task).to_dict()
    del saved[key]
    with pytest.raises(InputError, match="damaged"):
        TaskSpec.from_dict(saved)


def test_too_many_robots_are_refused_before_the_map_is_made():
    spec = load_task("Solenopsis-Rough-v0")
    with pytest.raises(InputError, match="num_envs"):
        make_task(spec, 10**9)
    assert "terrain" not in vars(spec)


@pytest.mark.parametrize("backend", ["builtin", "mujoco"])
def test_a_task_built_in_inference_mode_runs_outside_it(backend):
    with torch.inference_mode():
        task = make_task(load_task("Biped-Flat-v0"), 2, backend, "cpu")
        task.reset(seed=0)
        inside = task.step(torch.ones(2, 6)).critic_obs.clone()
    task.reset(seed=0)
    assert torch.equal(task.step(torch.ones(2, 6)).critic_obs, inside)


def test_another_default_dtype_is_named():
    torch.set_default_dtype(torch.float64)
    try:
        with pytest.raises(InputError, match=r"default dtype is torch\.float64"):
            make_task(load_task("Biped-Flat-v0"), 1)
    finally:
        torch.set_default_dtype(torch.float32)


def test_building_a_task_prints_nothing():
    code = "from wheelleg_gym.build import *; make_task(load_task('Biped-Flat-v0'), 1, device='cpu')"
    finished = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True, text=True)
    assert finished.stdout + finished.stderr == ""


@pytest.mark.skipif(importlib.util.find_spec("isaaclab") is not None, reason="Isaac Lab is installed")
def test_a_missing_isaac_lab_says_what_to_install():
    with pytest.raises(InputError, match=r"pip install .*\[isaaclab\]"):
        make_task(load_task("Solenopsis-Flat-v0"), 1, backend="isaaclab")

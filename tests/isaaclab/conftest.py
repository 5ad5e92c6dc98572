"""These tests run on the real Isaac Lab. `make test-isaaclab` requires it; a plain `pytest` leaves them out without."""

import os
from importlib.util import find_spec

if find_spec("isaaclab_ov") is None and not os.environ.get("WHEELLEG_REQUIRE_ISAACLAB"):
    collect_ignore_glob = ["test_*.py"]

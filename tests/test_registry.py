import subprocess
import sys

import gymnasium
import pytest

import wheelleg_gym
from wheelleg_gym.build import load_task
from wheelleg_gym.errors import InputError
from wheelleg_gym.registry import task_files


def test_importing_the_package_only_registers_the_tasks():
    code = (
        "import sys, gymnasium, wheelleg_gym; gymnasium.spec('Biped-Flat-v0');"
        "print({'torch', 'warp', 'mujoco', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_users_task_gets_an_id(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("extends: Solenopsis-Flat-v0\nepisode_length_s: 1")
    try:
        for _ in range(2):  # as when a notebook cell runs again
            wheelleg_gym.register_task("Mine-Flat-v0", path)
        assert gymnasium.make("Mine-Flat-v0", device="cpu").unwrapped.task.max_episode_length == 50
        assert gymnasium.make_vec("Mine-Flat-v0", 3, device="cpu").reset()[0].shape == (3, 33)
        assert load_task("Mine-Flat-v0").name == "Mine-Flat-v0"
    finally:
        del gymnasium.registry["Mine-Flat-v0"], task_files["Mine-Flat-v0"]


@pytest.mark.parametrize(
    ("task_id", "file", "message"),
    [("Biped-Flat-v0", __file__, "is taken"), ("my task", __file__, "Gymnasium id"), ("A-v0", "gone.yaml", "no file")],
)
def test_a_bad_registration_is_refused(task_id, file, message):
    before = dict(task_files)
    with pytest.raises(InputError, match=message):
        wheelleg_gym.register_task(task_id, file)
    assert task_files == before

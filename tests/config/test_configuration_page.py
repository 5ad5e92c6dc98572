"""What docs/configuration.md shows."""

import gymnasium
import pytest
from support.docs import code_blocks, commands, write_files

from ppo import train
from wheelleg_gym.build import load_task
from wheelleg_gym.errors import InputError
from wheelleg_gym.registry import task_files

PAGE = "docs/configuration.md"


@pytest.fixture(autouse=True)
def in_the_readers_folder(tmp_path, monkeypatch):
    write_files(PAGE, "yaml", tmp_path)
    monkeypatch.chdir(tmp_path)


def test_the_files_load():
    config = load_task("no_pushes.yaml").config
    assert config.terrain == load_task("Solenopsis-Rough-v0").config.terrain
    assert (config.rewards["roll_l2"].weight, config.randomization.push_velocity) == (-5, (0, 0))
    assert "upward" not in config.active_rewards


def test_the_python_runs(capsys):
    names = {}
    for block in code_blocks(PAGE, "python"):
        exec(block, names)
    del gymnasium.registry["MyRobot-Rough-v0"], task_files["MyRobot-Rough-v0"]
    assert "episode_length_s: 20.0" in capsys.readouterr().out
    assert names["env"].unwrapped.task.config.terrain.kinds[0].amplitude == (0, 0.05)
    assert names["envs"].task.max_episode_length == 500


def test_the_command_trains_with_its_overrides():
    (words,) = commands(PAGE)
    small = ["terrain.rows=1", "terrain.columns=2", "episode_length_s=0.1", "--num_envs", "8", "--max_iterations", "1"]
    train.main([*words[3:], *small, "--agent", "quick", "--log_dir", "run"])
    config = load_task("run/params/env.yaml").config
    assert (config.rewards["roll_l2"].weight, config.commands.vx) == (-1, (0, 1))


def test_the_error_is_the_real_one():
    with pytest.raises(InputError) as error:
        load_task("my_task.yaml", {"rewards.roll_l2.wieght": 1})
    assert code_blocks(PAGE, "text") == [f"error: {error.value}\n"]

import json
import math
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from support.training import SMALL_MAP, SMOOTH, make_trainer

from ppo.evaluate import main
from ppo.evaluation import Evaluation, evaluate
from ppo.policy import load_policy
from ppo.report.verdict import Limits, find_failures

TILT_LIMIT = "terminations.bad_orientation_2.limit_angle"
PROMISED = """episodes fall_rate speed_error yaw_rate_error roll_rms pitch_rms roll_peak pitch_peak standstill_drift
mean_return mean_episode_length idle_error"""


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    """A checkpoint for the plane whose actor turns every wheel at the commanded speed, with its legs held."""
    settings = "agent.actor_hidden_dims=[]", "episode_length_s=2", "commands.vx=[0.4,0.6]", "commands.yaw_rate=[0,0]"
    trainer = make_trainer("--task", "Solenopsis-Flat-v0", "--num_envs", "2", *settings)
    (layer,) = trainer.learner.model.actor.network.linears
    trainer.learner.optimizer.weights.zero_()
    layer.weight.data[4:, 6] = 1 / (5 * 0.11)
    path = tmp_path_factory.mktemp("driver") / "driver.pt"
    path.write_bytes(trainer.checkpoint("").to_bytes())
    return str(path)


def score(*words):
    main(["--episodes", "8", "--device", "cpu", "--json", "out/scores.json", "--checkpoint", *map(str, words)])
    return json.loads(Path("out/scores.json").read_text())


def test_every_robot_gives_one_whole_episode_on_its_own_tile(tiny_run):
    policy = load_policy(tiny_run, overrides={"episode_length_s": 1.0, TILT_LIMIT: 0.15})
    result = evaluate(policy, episodes=24, device="cpu")
    episodes, fell = result.episodes, result.episodes["fell"].bool()
    assert result.metrics["episodes"] == 24 and 0 < result.metrics["fall_rate"] == fell.sum().item() / 24 < 1
    assert episodes["length"][fell].min() < 50 == episodes["length"][~fell].max()
    tiles = Counter(zip(episodes["level"].tolist(), episodes["column"].tolist(), strict=True))
    assert tiles == {(0, 0): 6, (0, 1): 6, (1, 0): 6, (1, 1): 6}
    for trace, lengths in zip(result.traces, episodes["length"].chunk(4), strict=True):
        assert len(trace.roll) in lengths
    assert result.traces[0].level < result.traces[-1].level


def test_scores_and_traces_show_a_known_driver(driver):
    policy = load_policy(driver)
    result = evaluate(policy, episodes=8, device="cpu")
    assert (
        0.4 < result.metrics["idle_error"] < 0.6 and result.metrics["speed_error"] < 0.4 * result.metrics["idle_error"]
    )
    for trace in result.traces:
        assert trace.time[-1] == pytest.approx(1.98)
        assert np.mean(trace.speed[50:]) == pytest.approx(trace.command_speed[-1], abs=0.1)
    torch.nn.init.zeros_(policy.actor[0].weight)
    idle = evaluate(policy, episodes=8, device="cpu").metrics
    assert idle["speed_error"] == pytest.approx(idle["idle_error"], rel=0.2)


def test_checkpoints_meet_the_same_episodes(tiny_run, capsys):
    alone = score(tiny_run)
    assert set(PROMISED.split()) <= set(alone["builtin"]) and alone["builtin"]["episodes"] == 8
    both = score(tiny_run, tiny_run / "model_0.pt")
    latest, first = both[str(tiny_run)], both[str(tiny_run / "model_0.pt")]
    assert latest == alone != first and latest["builtin"]["idle_error"] == first["builtin"]["idle_error"]
    assert "model_0.pt" in capsys.readouterr().out


def test_one_robots_fall_changes_no_others_episode(tiny_run):
    brief = {"episode_length_s": 0.8, "commands.resample_time": 0.2}
    lenient, strict = (
        evaluate(load_policy(tiny_run, None, brief | {TILT_LIMIT: limit}), episodes=16, device="cpu").episodes
        for limit in (3.0, 0.15)
    )
    upright = strict["fell"] == 0
    assert 0 < upright.sum() < 16 and torch.equal(lenient["return"][upright], strict["return"][upright])


def test_a_sound_policy_carries_over_to_mujoco(driver, capsys):
    assert list(score(driver, "--backend", "builtin", "mujoco", "commands.vx=[0.5,0.6]")) == ["builtin", "mujoco"]
    assert "Carries over from builtin to mujoco" in capsys.readouterr().out


@pytest.mark.parametrize(
    "fault",
    [
        pytest.param(["robot.actuators.knees.stiffness=16", "robot.actuators.knees.damping=0.4"], id="weak legs"),
        pytest.param(["robot.joint_signs.fl_wheel_joint=-1"], id="reversed wheel"),
        pytest.param(["robot.actuators.knees.delay=[40,40]", "robot.actuators.wheels.delay=[40,40]"], id="200 ms late"),
    ],
)
def test_a_fault_in_the_second_simulator_fails_the_verdict(fault, capsys):
    # Whole episodes: in short ones the drop and the first acceleration make up most of the error.
    words = "pretrained", "--task", SMOOTH, "--episodes", 40
    with pytest.raises(SystemExit) as stop:
        score(*words, "--backend", "builtin", "builtin", "--perturb", *fault)
    assert stop.value.code == 1 and re.search(r"builtin#2: (fall_rate|\w+_error) is", capsys.readouterr().err)
    assert list(json.loads(Path("out/scores.json").read_text())) == ["builtin", "builtin#2"]


@pytest.mark.parametrize(
    ("metric", "passes", "fails"),
    [
        ("fall_rate", 0.06, 0.061),
        ("speed_error", 0.3, 0.301),
        ("yaw_rate_error", 0.6, 0.601),
        ("speed_error", 0, math.nan),
    ],
)
def test_verdict_limits(metric, passes, fails):
    first = Evaluation("run", "builtin", {"fall_rate": 0.01, "speed_error": 0.2, "yaw_rate_error": 0.4}, {}, (), [])
    good, bad = (replace(first, simulator="mujoco", metrics=first.metrics | {metric: v}) for v in (passes, fails))
    assert not find_failures([first, good, replace(bad, policy="another run")], Limits())
    (failure,) = find_failures([first, bad], Limits())
    assert f"mujoco: {metric}" in failure


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--episodes", "0"], "--episodes"),
        (["--backend", "builtin", "physx"], "unknown backend"),
        (["--perturb", "sim.gravity=1"], "name two"),
        (["--json", "."], "is a folder"),
        (["--max_error_ratio", "nan"], "at least 1"),
        (["--task", "Biped-Flat-v0"], "8 actions and the task has 6"),
        (["observations.history=2", *SMALL_MAP], "33 policy observations and the task has 66"),
    ],
)
def test_bad_input_gets_one_line(words, cause, tiny_run, refusal):
    assert cause in refusal(score, tiny_run, *words)

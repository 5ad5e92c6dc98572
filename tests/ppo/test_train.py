import json
import math
import resource
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from support.training import (
    NORMALIZED,
    SMALL_AGENT,
    SMOOTH,
    TINY,
    assert_same_checkpoint,
    make_trainer,
    read_scalars,
    run,
)

from ppo import train
from ppo.checkpoint import read_checkpoint
from ppo.config import load_agent
from ppo.evaluation import evaluate
from ppo.policy import load_policy
from ppo.training.run_folder import open_run_folder
from wheelleg_gym.build import load_task, make_task
from wheelleg_gym.errors import InputError


def task_with_reward(body):
    """Words for a tiny run with a reward whose code sees the number of the call as `calls`."""
    code = "import itertools, signal\ncounter = itertools.count(1)\ndef term(s):\n    calls = next(counter)\n"
    Path("planted.py").write_text(f"{code}    value = s.roll * 0\n    {body}\n    return value\n")
    Path("task.yaml").write_text(f"extends: {SMOOTH}\nrewards:\n  planted: {{function: 'planted:term', weight: 1}}\n")
    return [*TINY, "--task", "task.yaml", "--log_dir", "my run"]


def test_a_short_run_learns_to_follow_the_command():
    easy = ["episode_length_s=2", "commands.vx=[-1,1]", "commands.yaw_rate=[0,0]", "commands.resample_time=0.5"]
    easy += ["reset.roll=[0,0]", "reset.pitch=[0,0]", "robot.actuators.knees.action_scale=0.02"]
    easy += ["observations.critic.height_scan.enabled=false"]
    agent = ["actor_hidden_dims=[32]", "critic_hidden_dims=[64]", "num_steps_per_env=8", "gamma=0.9", "lam=0.8"]
    agent += ["num_learning_epochs=3", "num_mini_batches=2", "init_noise_std=0.7", "desired_kl=0.03"]
    words = ["--task", "Solenopsis-Flat-v0", "--num_envs", 256, *easy, *(f"agent.{word}" for word in agent)]
    run(*words, *NORMALIZED, "--log_dir", "run", iterations=40)
    before, after = (evaluate(load_policy(f"run/model_{n}.pt"), episodes=32, device="cpu").metrics for n in (0, 40))
    assert before["speed_error"] > 0.9 * before["idle_error"]
    assert after["speed_error"] < 0.7 * after["idle_error"]
    assert after["mean_return"] > before["mean_return"] + 0.5


def test_a_run_fills_its_folder_and_ends_with_the_evaluation(capsys):
    words = [word.replace("--num_envs", "--num-envs") for word in TINY]
    train.main([*words, "--max-iterations", "3", "--headless", "--seed", "7", "agent.save_interval=2"])
    (folder,) = Path("logs", SMOOTH).iterdir()
    assert sorted(path.name for path in folder.glob("*.pt")) == ["model_0.pt", "model_2.pt", "model_3.pt"]
    assert load_task(folder / "params/env.yaml").config == load_policy(folder).spec.config
    assert load_agent(str(folder / "params/agent.yaml")).seed == 7

    summary = json.loads((folder / "summary.json").read_text())
    assert (summary["samples"], summary["faults"]) == (3 * 4 * 6, {})
    assert min(summary["samples_per_second"], summary["startup_seconds"], summary["train_seconds"]) > 0
    scalars = read_scalars(folder)
    for tag in ("Loss/value_function", "Loss/surrogate", "Policy/mean_noise_std", "Perf/total_fps"):
        assert list(scalars[tag]) == [1, 2, 3]
    assert {"Train/mean_reward", "Episode_Reward/roll_l2", "Metrics/base_velocity/error_vel_xy"} <= set(scalars)

    printed = capsys.readouterr()
    assert all(figure in printed.err for figure in ("3/3", "left", "return", "speed error", "falls", "samples/s"))
    scores = json.loads((folder / "evaluation.json").read_text())["builtin"]
    assert f"{scores['speed_error']:.4f}" in printed.out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--agent", "quik"], "did you mean quick"),
        (["agent.entropy=0"], "agent.entropy; did you mean entropy_coef"),
        (["agent.gamma=2"], "agent.gamma"),
        (["agent.num_mini_batches=25"], "24 samples"),
        (["--num_envs", "0"], "--num_envs"),
        (["--num_envs", "99999999"], "num_envs"),
        (["--backend", "mojoco"], "did you mean mujoco"),
        (["--device", "cuda:99"], "cuda:99"),
        (["--checkpoint", "absent.pt"], "no checkpoint absent.pt"),
        (["--load_run", "absent"], "no run absent"),
        (["--resume"], "holds no run"),
        (["--unknown"], "--unknown"),
        (["--log_dir", __file__], "is a file"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_folder(words, cause, refusal):
    assert cause in refusal(run, *TINY, *words)
    assert not list(Path().iterdir())


def test_unstable_gains_are_named_before_training(capsys):
    run(*TINY, iterations=1)
    assert "warning" not in capsys.readouterr().err
    run(*TINY, "robot.actuators.wheels.damping=50", iterations=1)
    assert "warning: the gains of fl_wheel_joint are unstable" in capsys.readouterr().err


def test_a_whole_process_prints_nothing_but_its_progress_on_stderr():
    words = [*TINY, "--device", "cpu", "--max_iterations", "1", "--skip_evaluation"]
    finished = subprocess.run([sys.executable, "-m", "ppo.train", *words], capture_output=True, check=True, text=True)
    assert all("/1" in line for line in finished.stderr.splitlines() if line.strip()), finished.stderr


def test_a_batch_whose_rollout_cannot_fit_is_refused_before_it_is_built(refusal, monkeypatch):
    built = []

    def counted(spec, robots, *others, **keywords):
        built.append(robots)
        return make_task(spec, robots, *others, **keywords)

    monkeypatch.setattr("ppo.trainer.make_task", counted)
    assert "lower num_envs" in refusal(run, *TINY, "--num_envs", 500_000, "agent.num_steps_per_env=4096")
    assert built == [1]


def test_a_task_is_required(refusal):
    assert "--task" in refusal(run, *SMALL_AGENT)


def test_a_run_is_never_overwritten(tiny_run, refusal):
    before = {path: path.read_bytes() for path in tiny_run.rglob("*.*")}
    assert "already holds a run" in refusal(run, *TINY, "--log_dir", tiny_run)
    assert "already holds a run" in refusal(run, "--resume", "--log_dir", tiny_run, "--checkpoint", "model_0.pt")
    assert {path: path.read_bytes() for path in tiny_run.rglob("*.*")} == before


def test_runs_that_start_together_share_no_folder():
    with open_run_folder(None, "task", None, 0) as one, open_run_folder(None, "task", None, 0) as other:
        assert one.path != other.path
        with pytest.raises(InputError, match="another run"), open_run_folder(one.path, "task", None, 0):
            pass


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_finishes_the_iteration_and_prints_the_way_on(number, capsys):
    words = task_with_reward(f"if calls == 7: signal.raise_signal({int(number)})")
    handler = signal.getsignal(number)
    with pytest.raises(SystemExit) as stop:
        train.main([*words, "--device", "cpu", "--max_iterations", "4"])
    assert stop.value.code == 128 + number and signal.getsignal(number) is handler
    assert read_checkpoint(Path("my run/model_2.pt")).iteration == 2

    resume = shlex.split(capsys.readouterr().out.splitlines()[-1])
    assert resume[:3] == ["python", "-m", "ppo.train"]
    train.main([*resume[3:], "--skip_evaluation"])
    run(*words, "--log_dir", "unbroken", iterations=4)
    assert_same_checkpoint(Path("my run/model_4.pt"), Path("unbroken/model_4.pt"))


def test_a_passing_fault_is_named_and_counted(capsys):
    run(*task_with_reward("if calls == 7: value[0] = float('nan')"), "agent.fault_patience=2", iterations=4)
    assert "reward/planted in iteration 2" in capsys.readouterr().err
    assert json.loads(Path("my run/summary.json").read_text())["faults"] == {"reward/planted": 1}
    assert read_scalars("my run")["Faults/reward/planted"] == {2: 1}
    assert all(tensor.isfinite().all() for tensor in torch.load("my run/model_4.pt")["weights"].values())


def test_a_persistent_fault_stops_the_run_at_the_last_good_checkpoint(capsys):
    words = task_with_reward("if calls > 10: value[0] = 1e30")
    with pytest.raises(SystemExit) as stop:
        run(*words, "agent.fault_patience=3", "agent.save_interval=1", iterations=50)
    message = capsys.readouterr().err.splitlines()[-1]
    assert stop.value.code == 1 and "reward/planted" in message and message.endswith("my run/model_2.pt")
    assert list(read_scalars("my run")["Loss/surrogate"]) == [1, 2, 3, 4, 5]


def test_a_term_that_raises_later_is_named_with_the_last_good_checkpoint(capsys):
    with pytest.raises(SystemExit) as stop:
        run(*task_with_reward("if calls == 7: raise KeyError('late')"), "agent.save_interval=1", iterations=4)
    message = capsys.readouterr().err.splitlines()[-1]
    assert stop.value.code == 1 and message.endswith("my run/model_1.pt")
    assert "rewards.planted" in message and "raised KeyError: 'late'" in message and ".py, line " in message


def test_a_full_disk_stops_the_run_and_spares_its_checkpoints(capsys):
    run(*TINY, "--log_dir", "run")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (Path("run/model_2.pt").stat().st_size // 2, limits[1]))
    try:
        with pytest.raises(SystemExit) as stop:
            run("--resume", "--log_dir", "run")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    message = capsys.readouterr().err.splitlines()[-1]
    assert stop.value.code == 1 and "cannot write run/model_4.pt" in message and message.endswith("run/model_2.pt")
    assert load_policy("run").iteration == 2 and not list(Path("run").glob("*model_4*"))


def test_the_wheels_noise_stays_above_its_sinking_floor():
    floor = ["agent.init_noise_std=0.5", "agent.wheel_noise_std=2", "agent.wheel_noise_iterations=4"]
    trainer = make_trainer(*TINY, *floor, "agent.learning_rate=1e-5", "agent.schedule=fixed")
    log_std = trainer.learner.model.actor.log_std.detach()
    for wheels in (2.0, 1.5, 1.0, 0.5, 0.1):
        log_std[4:] = math.log(0.1)
        trainer.iterate()
        assert log_std.exp().tolist() == pytest.approx([0.5] * 4 + [wheels] * 4, rel=1e-3)


def test_the_noise_stays_below_its_sinking_ceiling_unless_the_wheels_floor_is_higher():
    ceiling = ["agent.final_noise_std=0.2", "agent.final_noise_iterations=2"]
    floor = ["agent.wheel_noise_std=2", "agent.wheel_noise_iterations=4"]
    trainer = make_trainer(*TINY, *ceiling, *floor, "agent.learning_rate=1e-5", "agent.schedule=fixed")
    log_std = trainer.learner.model.actor.log_std.detach()
    log_std[0] = math.log(0.1)
    for legs, wheels in ((1.0, 2.0), (0.6, 1.5), (0.2, 1.0), (0.2, 0.5), (0.2, 0.2)):
        log_std[1:] = math.log(3.0)
        trainer.iterate()
        assert log_std.exp().tolist() == pytest.approx([0.1] + [legs] * 3 + [wheels] * 4, rel=1e-3)

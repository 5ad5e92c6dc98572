import json
import random
import runpy
import time
from pathlib import Path

import pytest
import torch
from support.docs import ROOT
from support.training import SMALL_MAP, SMOOTH, TINY, make_trainer, processes, run, save_for_ever
from torch.testing import assert_close

from ppo import references
from ppo.checkpoint import read_checkpoint
from ppo.policy import load_policy
from wheelleg_gym.errors import InputError

FIXTURES = Path(__file__).parent / "fixtures"
RSL_RL = sorted(FIXTURES.glob("rsl_rl_*.pt"))
OBSERVATION = torch.linspace(-4, 6, 66).view(2, 33)


def test_after_kills_the_newest_checkpoint_loads(tiny_run, tmp_path):
    moments = random.Random(0)
    for attempt in range(20):
        folder, started = tmp_path / str(attempt), processes.Event()
        writer = processes.Process(target=save_for_ever, args=(tiny_run / "model_2.pt", folder, started))
        writer.start()
        assert started.wait(120)
        time.sleep(moments.uniform(0, 0.01))
        writer.kill()
        writer.join()
        assert read_checkpoint(references.find_checkpoint(folder)).iteration == 2


def test_the_latest_checkpoint_is_the_highest_number():
    for name in ("model_9.pt", "model_100.pt", "model_best.pt", ".model_200.pt.partial"):
        Path(name).touch()
    assert references.find_checkpoint(".") == Path("model_100.pt")


def test_the_loaded_actor_is_the_trainers(tiny_run):
    network = make_trainer("--checkpoint", str(tiny_run)).learner.model.actor.network
    prepared = torch.zeros(2, 40)
    network.prepare(OBSERVATION, prepared)
    assert_close(load_policy(tiny_run).actor(OBSERVATION), network(prepared), atol=1e-5, rtol=1e-5)


def test_a_checkpoint_of_format_1_still_opens():
    """Users hold files like this one, so it is never written again. It records the command that made it."""
    path = FIXTURES / "format_1.pt"
    recorded = json.loads(path.with_suffix(".json").read_text())
    assert_close(load_policy(path).actor(OBSERVATION), torch.tensor(recorded["action"]))
    printed = run("--checkpoint", path, iterations=1)
    assert "Saved iteration 3" in printed and "afresh" not in printed


def test_an_export_is_not_taken_for_a_damaged_checkpoint():
    Path("policy.onnx").touch()
    with pytest.raises(InputError, match="exported ONNX policy"):
        load_policy("policy.onnx")


def test_a_checkpoint_needs_no_urdf(tiny_run):
    saved = torch.load(tiny_run / "model_2.pt", weights_only=True)
    saved["task"]["config"]["robot"]["urdf"] = "/another/machine/robot.urdf"
    torch.save(saved, "moved.pt")
    assert "afresh" not in run("--checkpoint", "moved.pt", iterations=1)


@pytest.mark.parametrize("damage", ["empty", "text", "cut", "flipped"])
def test_damaged_files_are_refused(damage, tiny_run):
    good = (tiny_run / "model_2.pt").read_bytes()
    at = good.index(read_checkpoint(tiny_run / "model_2.pt").weights["critic.linears.0.bias"].numpy().tobytes())
    flipped = good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :]
    Path("bad.pt").write_bytes({"empty": b"", "text": b"<html>", "cut": good[:-900], "flipped": flipped}[damage])
    with pytest.raises(InputError, match=r"bad\.pt is damaged"):
        load_policy("bad.pt")


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda saved: saved.update(format_version=2), "format 2"),
        (lambda saved: saved.pop("format_version"), "not a checkpoint"),
        (lambda saved: saved.pop("weights"), "damaged .weights"),
        (lambda saved: saved["weights"]["actor.log_std"].fill_(torch.nan), "log_std is not finite"),
        (lambda saved: saved["weights"].pop("critic.normalizer.std"), "do not form an actor and a critic"),
        (lambda saved: saved["adam"]["exp_avg"].popitem(), "optimiser"),
        (lambda saved: saved["task"].pop("model"), "task is damaged"),
        (lambda saved: saved.update(extra=torch.nn.Linear(1, 1)), "could run code"),
    ],
)
def test_foreign_contents_are_refused(edit, cause, tiny_run):
    saved = torch.load(tiny_run / "model_2.pt")
    edit(saved)
    torch.save(saved, "bad.pt")
    with pytest.raises(InputError, match=cause):
        load_policy("bad.pt")


def test_a_module_that_only_the_checkpoint_names_needs_leave(tiny_run, refusal):
    saved, term = torch.load(tiny_run / "model_2.pt"), {"function": "their_terms:lean", "weight": 1.0}
    saved["task"]["config"]["rewards"]["lean"] = saved["overrides"]["rewards.lean"] = term
    torch.save(saved, "theirs.pt")
    assert "--allow_module their_terms" in refusal(run, "--checkpoint", "theirs.pt")
    assert "--allow_module their_terms" in refusal(run, "--checkpoint", "theirs.pt", "--task", SMOOTH)
    assert load_policy("theirs.pt", allowed_modules=["their_terms"]).spec.modules == {"their_terms"}


def test_a_task_with_other_gains_is_noted(tiny_run, capsys):
    load_policy(tiny_run, SMOOTH, {"robot.actuators.knees.stiffness": 40})
    assert "robot.actuators.knees.stiffness 80.0; the task has 40.0" in capsys.readouterr().err


def test_naming_the_checkpoints_own_task_keeps_the_interface_that_it_was_trained_with(capsys):
    changed = "robot.actuators.knees.stiffness=40", "observations.history=2", "rewards.roll_l2.weight=-9"
    run(*TINY, *changed, "--log_dir", "run", iterations=1)
    config = load_policy("run", SMOOTH).spec.config
    assert (config.robot.actuators["knees"].stiffness, config.observations.history) == (40, 2)
    assert config.rewards["roll_l2"].weight == -0.4
    assert "note:" not in capsys.readouterr().err
    assert load_policy("run", SMOOTH, {"observations.history": 3}).spec.config.observations.history == 3


def test_naming_the_task_imports_no_module_from_the_checkpoints_overrides(tiny_run):
    saved = torch.load(tiny_run / "model_2.pt")
    saved["overrides"]["observations.critic.lean"] = {"function": "their_terms:lean"}
    torch.save(saved, "theirs.pt")
    with pytest.raises(InputError, match="--allow_module their_terms"):
        load_policy("theirs.pt", SMOOTH)


def test_a_run_becomes_a_pretrained_policy(tiny_run, tmp_path, monkeypatch):
    runpy.run_path(str(ROOT / "scripts/make_pretrained.py"))["main"]([str(tiny_run), "--out", "packaged"])
    monkeypatch.setattr(references, "PRETRAINED_FOLDER", tmp_path / "packaged")
    policy = load_policy("pretrained", SMOOTH)
    assert_close(policy.actor(OBSERVATION), load_policy(tiny_run).actor(OBSERVATION), atol=2e-2, rtol=1e-2)
    assert policy.run_folder is None and policy.path.stat().st_size < (tiny_run / "model_2.pt").stat().st_size / 3
    assert read_checkpoint(policy.path).commands[0].startswith("python -m ppo.train")
    assert "Saved iteration 3" in run(
        "--checkpoint", "pretrained", "--task", SMOOTH, "--num_envs", 4, *SMALL_MAP, iterations=1
    )
    borrowed = load_policy(f"pretrained:{SMOOTH}", "Solenopsis-Flat-v0")
    assert (borrowed.path, borrowed.spec.name) == (policy.path, "Solenopsis-Flat-v0")
    for task in (None, "Biped-Flat-v0"):
        with pytest.raises(InputError, match=f"pretrained:TASK with one of {SMOOTH}"):
            load_policy("pretrained", task)


@pytest.mark.parametrize("path", RSL_RL, ids=lambda path: path.stem)
def test_rsl_rl_checkpoints_behave_as_they_did_there(path):
    recorded = json.loads(path.with_suffix(".json").read_text())
    assert_close(load_policy(path, SMOOTH).actor(OBSERVATION), torch.tensor(recorded["action"]), atol=1e-6, rtol=1e-5)

    words = (
        "--task",
        "Solenopsis-Flat-v0",
        "--num_envs",
        "2",
        "agent.num_steps_per_env=2",
        "agent.num_learning_epochs=1",
    )
    trainer = make_trainer("--checkpoint", str(path), *words)
    model, optimizer = trainer.learner.model, trainer.learner.optimizer
    value = model.critic.deployable()(torch.linspace(-2, 0, 446).view(2, 223))
    assert_close((value, model.actor.log_std.exp()), (torch.tensor(recorded["value"]), torch.tensor(recorded["std"])))
    assert trainer.iteration == 3 and optimizer.rate.item() == pytest.approx(recorded["learning_rate"])
    saved = torch.load(path)["optimizer_state_dict"]["state"].values()
    moments = optimizer.state_dict()["exp_avg"]
    (first_layer,) = (state for state in saved if state["exp_avg"].shape == (8, 33))
    assert torch.equal(moments["actor.network.linears.0.weight"], first_layer["exp_avg"])
    assert optimizer.state_dict()["step"] == first_layer["step"]
    assert trainer.iterate()()["Faults/actor_gradient"] == 0


def test_rsl_rl_checkpoints_that_do_not_fit_are_refused(refusal):
    with pytest.raises(InputError, match="--task"):
        load_policy(RSL_RL[-1])
    with pytest.raises(InputError, match="8 actions and the task has 6"):
        load_policy(RSL_RL[-1], "Biped-Flat-v0")
    saved = torch.load(RSL_RL[-1])
    torch.save(saved, "model_2.pt")
    assert "--load_run" in refusal(run, "--task", SMOOTH, "--resume", "--log_dir", ".")
    saved["actor_state_dict"]["rnn.rnn.weight_ih_l0"] = torch.zeros(4, 33)
    torch.save(saved, "recurrent.pt")
    with pytest.raises(InputError, match="weight_ih_l0"):
        load_policy("recurrent.pt", SMOOTH)

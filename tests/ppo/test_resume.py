import shutil
from pathlib import Path

import pytest
import torch
from support.training import (
    NORMALIZED,
    SMALL_MAP,
    SMOOTH,
    TINY,
    assert_identical,
    assert_same_checkpoint,
    make_trainer,
    processes,
    read_scalars,
    run,
)
from support.urdfs import ASSETS

from ppo.checkpoint import read_checkpoint


def test_two_halves_equal_the_whole_bit_for_bit(tiny_run):
    run(*TINY, *NORMALIZED, "--log_dir", "whole", iterations=4)
    shutil.copytree(tiny_run, "halves")
    assert "afresh" not in run("--resume", "--log_dir", "halves")
    assert_same_checkpoint(Path("whole/model_4.pt"), Path("halves/model_4.pt"))
    whole, halves = ({tag: v for tag, v in read_scalars(f).items() if "Perf/" not in tag} for f in ("whole", "halves"))
    assert whole == halves

    run("--task", SMOOTH, "--checkpoint", tiny_run, "--log_dir", "task named again")
    assert_same_checkpoint(Path("whole/model_4.pt"), Path("task named again/model_4.pt"))


def test_a_custom_terms_random_numbers_follow_the_seed_and_a_resume():
    Path("dice.py").write_text("import torch\ndef roll(s): return torch.rand_like(s.command)")
    Path("task.yaml").write_text(f"extends: {SMOOTH}\nobservations: {{policy: {{roll: {{function: 'dice:roll'}}}}}}")
    words = *TINY, "--task", "task.yaml"
    run(*words, "--log_dir", "whole", iterations=4)
    run(*words, "--log_dir", "halves")
    torch.rand(1)
    run("--resume", "--log_dir", "halves", "--allow_module", "dice")
    assert_same_checkpoint(Path("whole/model_4.pt"), Path("halves/model_4.pt"))


def test_the_seed_decides_the_weights_in_fresh_processes():
    runs = [processes.Process(target=run, args=(*TINY, "--seed", 1, "--log_dir", Path.cwd() / name)) for name in "ab"]
    for process in runs:
        process.start()
    run(*TINY, "--seed", 2, "--log_dir", "other")
    for process in runs:
        process.join()
    assert_same_checkpoint(Path("a/model_2.pt"), Path("b/model_2.pt"))
    one, other = (read_checkpoint(Path(name, "model_2.pt")).weights["actor.log_std"] for name in ("a", "other"))
    assert not torch.equal(one, other)


def test_the_published_flags_find_a_run_by_name(tiny_run):
    shutil.copytree(tiny_run, Path("logs", SMOOTH, "monday"))
    printed = run("--task", SMOOTH, "--resume", "--load_run", "monday", "--checkpoint", "model_0.pt", iterations=1)
    assert "monday/model_0.pt, iteration 0" in printed
    assert "model_1.pt, iteration 1" in run("--task", SMOOTH, "--resume", iterations=1)
    assert len(list(Path("logs", SMOOTH).iterdir())) == 3


def test_overrides_take_effect_and_are_printed(tiny_run):
    changes = "rewards.roll_l2.weight=-3", "agent.learning_rate=2e-4", "agent.schedule=fixed"
    printed = run("--checkpoint", tiny_run, "--log_dir", "run", *changes, iterations=1)
    assert "rewards.roll_l2.weight: -0.4 -> -3.0" in printed and "agent.learning_rate: 0.001 -> 0.0002" in printed
    assert "afresh" not in printed
    saved = read_checkpoint(Path("run/model_3.pt"))
    assert saved.task["config"]["rewards"]["roll_l2"]["weight"] == -3 and saved.learning_rate == pytest.approx(2e-4)


def test_other_ground_is_printed_by_its_kinds(tiny_run):
    printed = run("--checkpoint", tiny_run, "--log_dir", "run", "terrain.kinds=[{type: flat}]", iterations=1)
    assert "terrain.kinds: ['sinusoid'] -> ['flat']\n" in printed


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["--task", "Solenopsis-Flat-v0", "--num_envs", "6"], "is now Solenopsis-Flat-v0"),
        (["--num_envs", "4"], "num_envs has changed"),
        (["--backend", "mujoco"], "is now mujoco"),
        (["--seed", "3"], "agent.seed has changed"),
        (["rewards.roll_l2.weight=0"], "rewards.roll_l2.weight has changed"),
        (["randomization.base_added_mass=[5,6]"], "base_added_mass has changed"),
    ],
)
def test_the_learner_carries_over_to_new_robots(words, reason, tiny_run):
    saved, trainer = read_checkpoint(tiny_run / "model_2.pt"), make_trainer("--checkpoint", str(tiny_run), *words)
    assert reason in trainer.restart_reason
    learner = {"iteration", "weights", "adam", "learning_rate"}
    assert_identical(trainer.checkpoint("").model_dump(include=learner), saved.model_dump(include=learner))
    assert trainer.iterate()()["Faults/actor_gradient"] == 0
    trainer.close()


def test_the_speed_curriculum_carries_over():
    flat = make_trainer("--task", "Biped-Flat-v0", "--num_envs", "4")
    flat.task.speed_curriculum.begin(4)
    Path("flat.pt").write_bytes(flat.checkpoint("").to_bytes())
    words = "--task", "Biped-Mixed-v0", "--checkpoint", "flat.pt", "--num_envs", "4", *SMALL_MAP
    assert make_trainer(*words).task.speed_curriculum.vx_range.tolist() == pytest.approx([-0.7, 0.7])


def test_other_sizes_are_refused_with_both_named(tiny_run, refusal):
    biped = refusal(run, "--checkpoint", tiny_run, "--task", "Biped-Flat-v0", "--num_envs", 4)
    assert "33 policy observations and the task has 27" in biped
    assert "[16, 8] and the agent asks for [32]" in refusal(
        run, "--checkpoint", tiny_run, "agent.actor_hidden_dims=[32]"
    )
    assert not Path("logs").exists()


def test_agent_overrides_outrank_what_earlier_calls_set(tiny_run):
    assert make_trainer("--checkpoint", str(tiny_run), "agent.num_envs=4").task.num_envs == 4
    Path("slow.yaml").write_text("extends: agents/normalized\ngamma: 0.5")
    assert make_trainer("--checkpoint", str(tiny_run), "agent=slow.yaml").plan.agent.gamma == 0.5


def test_the_robots_go_on_after_an_edit_of_the_urdf_only_if_it_leaves_the_model_alone():
    urdf, text = Path("robot.urdf"), (ASSETS / "solenopsis.urdf").read_text()
    urdf.write_text(text)
    words = [*TINY, f"robot.urdf={urdf.resolve()}"]
    run(*words, "--log_dir", "run", iterations=1)
    urdf.write_text(text.replace("</inertial>", "</inertial><colision/>", 1))
    assert "afresh" not in run(*words, "--resume", "--log_dir", "run", iterations=1)
    urdf.write_text(text.replace('<mass value="', '<mass value="1', 1))
    assert "URDF has changed" in run(*words, "--resume", "--log_dir", "run", iterations=1)

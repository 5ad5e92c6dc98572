import runpy

from support.docs import ROOT

from ppo.checkpoint import read_checkpoint
from wheelleg_gym.build import load_task

TINY = ["num_envs=16", "episode_length_s=0.2", "terrain.rows=2", "terrain.columns=2"]


def test_the_chain_carries_one_learner_through_and_compares_every_term(tmp_path, capfd):
    lengths = ["--chunk", "1", "--most_chunks", "2", "--warmup_iterations", "1", "--smooth_iterations", "2"]
    runpy.run_path(str(ROOT / "scripts/reproduce.py"))["main"](["--log_dir", str(tmp_path), *lengths, *TINY])

    last = read_checkpoint(tmp_path / "smooth/model_5.pt")
    tasks = [command.split()[4] for command in last.commands]
    assert tasks == ["Solenopsis-Rough-v0"] * 2 + ["Solenopsis-SmoothWarmup-v0", "Solenopsis-Smooth-v0"]
    rows = [line.split() for line in capfd.readouterr().out.splitlines() if line.startswith("Episode_Reward/")]
    terms = {row[0].removeprefix("Episode_Reward/"): row[1:] for row in rows}
    assert terms.keys() == load_task("Solenopsis-Smooth-v0").config.active_rewards.keys()
    assert float(terms["upward"][0]) > 0.25
    assert terms["upward"][1] == "0.2872"

import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

from support.docs import ROOT, code_blocks, commands, write_files
from support.training import SMALL_MAP, SMOOTH

from ppo import evaluate, references, train
from ppo.checkpoint import read_checkpoint
from ppo.config import AgentConfig

SHRINK = ["--num_envs", "4", "--max_iterations", "1", "--skip_evaluation", "--device", "cpu", *SMALL_MAP]
SHRINK += ["agent.num_steps_per_env=2", "agent.num_learning_epochs=1"]


def test_training_page(tiny_run, tmp_path, monkeypatch):
    write_files("docs/training.md", "yaml", tmp_path)
    monkeypatch.setattr(references, "PRETRAINED_FOLDER", tmp_path / "packaged")
    make_pretrained = runpy.run_path(str(ROOT / "scripts/make_pretrained.py"))["main"]
    make_pretrained([str(tiny_run)])
    Path("old_run").mkdir()
    shutil.copy(ROOT / "tests/ppo/fixtures/rsl_rl_3.1.3.pt", "old_run/model_24800.pt")
    for program, *words in commands("docs/training.md"):
        if program == "torchrun":
            launch = [sys.executable, "-m", "torch.distributed.run", "--local_addr=127.0.0.1", *words, *SHRINK]
            subprocess.run(launch, check=True, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})
        elif words[:2] == ["-m", "ppo.train"]:
            train.main([*words[2:], *SHRINK])
        else:
            assert words[0] == "scripts/make_pretrained.py"
            make_pretrained(words[1:])
    assert read_checkpoint(Path("packaged/Solenopsis-Level-v0.pt")).iteration == 3
    assert json.loads(Path("logs/two/summary.json").read_text())["ranks"] == 2
    assert len(list(Path("logs", SMOOTH).iterdir())) == 2


def test_evaluation_page(tiny_run):
    shutil.copytree(tiny_run, "logs/first")
    for words in commands("docs/evaluation.md"):
        assert words[:3] == ["python", "-m", "ppo.evaluate"]
        evaluate.main([*words[3:], "--episodes", "4", "--device", "cpu", "--json", "scores.json"])
        scores = json.loads(Path("scores.json").read_text())
        assert "--perturb" not in words or scores["builtin"] != scores["builtin#2"]
    page = (ROOT / "docs/evaluation.md").read_text("utf-8")
    assert all(f"`{score}`" in page for score in scores["builtin"])
    names = {}
    exec(code_blocks("docs/evaluation.md", "python")[0], names)
    assert names["on_easiest"]["episodes"] == 100


def test_every_agent_setting_is_documented():
    page = (ROOT / "docs/training.md").read_text("utf-8")
    assert [name for name in AgentConfig.model_fields if f"`{name}`" not in page and f"--{name}" not in page] == []

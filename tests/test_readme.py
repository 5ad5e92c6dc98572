import re

import pytest
from support.docs import ROOT, code_blocks, commands
from support.training import SMALL_MAP, run

from ppo.references import latest_checkpoint


def test_the_gymnasium_example_runs():
    names = {}
    exec(code_blocks("README.md", "python")[0], names)
    assert names["observations"].shape == (256, 33)
    assert names["info"]["critic_obs"].shape == (256, 223)


@pytest.mark.parametrize("words", commands("README.md"), ids=" ".join)
def test_the_training_commands_run(tmp_path, words):
    assert words[:3] == ["python", "-m", "ppo.train"]
    run(*words[3:], "--max_iterations", 1, "--num_envs", 4, "--log_dir", tmp_path, *SMALL_MAP)
    assert latest_checkpoint(tmp_path).name == "model_1.pt"


def test_every_page_is_listed_and_every_link_leads_somewhere():
    pages = list((ROOT / "docs").glob("*.md"))
    readme = ROOT / "README.md"
    assert [page.name for page in pages if f"(docs/{page.name})" not in readme.read_text("utf-8")] == []
    for page in [readme, *pages]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"

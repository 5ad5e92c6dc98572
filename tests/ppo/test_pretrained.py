"""A change to the physics or the observations that breaks a packaged policy fails here."""

import pytest

from ppo.checkpoint import read_checkpoint
from ppo.evaluation import evaluate
from ppo.policy import load_policy
from ppo.references import PRETRAINED_FOLDER

EPISODES = 120
# Upper bounds. Those on falls allow for the small sample.
BOUNDS = {
    "Solenopsis-Smooth-v0": {"fall_rate": 0.02, "speed_error": 0.216, "yaw_rate_error": 0.235},
    "Solenopsis-Level-v0": {
        "fall_rate": 0.02,
        "speed_error": 0.2,
        "yaw_rate_error": 0.22,
        "roll_rms": 0.05,
        "pitch_rms": 0.05,
    },
    "Solenopsis-Rough-v0": {"fall_rate": 0.07, "speed_error": 0.47},
    "Biped-Flat-v0": {"fall_rate": 0.02, "speed_error": 0.12},
    "Biped-Mixed-v0": {"fall_rate": 0.05, "speed_error": 0.15},
}


@pytest.mark.parametrize("task", BOUNDS)
def test_it_still_drives(task):
    metrics = evaluate(load_policy("pretrained", task), episodes=EPISODES).metrics
    assert not {name: metrics[name] for name, bound in BOUNDS[task].items() if not metrics[name] <= bound}


def test_each_is_tested_says_how_it_was_made_and_all_fit_in_8_mb():
    files = list(PRETRAINED_FOLDER.glob("*.pt"))
    assert {file.stem for file in files} == BOUNDS.keys()
    assert all(f"--task {file.stem}" in read_checkpoint(file).commands[-1] for file in files)
    assert sum(file.stat().st_size for file in files) < 8e6

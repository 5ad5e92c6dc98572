"""The benchmark's cases run, and its ratios are right. Nothing here judges a speed."""

import importlib

import pytest
from support.docs import ROOT

TASK = "Solenopsis-Smooth-v0"
SMALL_MAP = {"terrain.rows": 2, "terrain.columns": 2}


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    return importlib.import_module


@pytest.fixture
def run(load, tmp_path):
    def run(case, overrides=None):
        trial = load("benchmarks.trial").Trial(
            case, TASK, 4, "cpu", SMALL_MAP | (overrides or {}), steps=10, seconds=0.0, lock=tmp_path / "lock"
        )
        result = load("benchmarks.cases").run(trial)
        assert not result.error
        return result.figures

    return run


@pytest.mark.parametrize(
    "case", ["physics", "make:steps", "vec-numpy", "vec-torch", "torchrl", "mujoco:cylinders", "mujoco:spheres"]
)
def test_the_robots_drive_while_they_are_timed(run, case):
    figures = run(case)
    assert figures["steps_per_second"] > 0
    assert figures["upright"] == 1 and 0.05 < figures["median_speed"] < 3


def test_training_and_evaluation_are_timed(run):
    assert run("train", {"agent.num_learning_epochs": 1, "agent.num_steps_per_env": 4})["steps_per_second"] > 0
    figures = run("evaluate", {"episode_length_s": 0.2})
    assert figures["steps_per_second"] * figures["seconds"] == pytest.approx(4 * 10)


def test_rsl_rl_is_timed(run):
    pytest.importorskip("rsl_rl")
    assert run("rsl-rl:defaults", {"agent.num_learning_epochs": 1})["steps_per_second"] > 0


def test_a_failing_case_loses_no_other(load, tmp_path, capsys):
    saved = tmp_path / "results.json"
    arguments = ["terrain", "--task", "missing.yaml", "Solenopsis-Flat-v0", "--seconds", "0", "--json", str(saved)]
    failed, measured = results = load("benchmark").main([*arguments, "--jobs", "2"])
    assert "missing.yaml" in failed.error and measured.figures["seconds"] > 0
    table = capsys.readouterr().out
    assert failed.error in table and measured.hardware in table
    assert load("benchmark").main(["--include", str(saved)]) == results


@pytest.mark.parametrize("arguments", [[], ["physic"], ["physics", "--seconds", "nan"], ["--include", "missing.json"]])
def test_a_mistake_gets_one_line(load, capsys, arguments):
    with pytest.raises(SystemExit, match="2"):
        load("benchmark").main(arguments)
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_ratios_take_each_peer_at_its_best_on_the_same_batch(load):
    results = load("benchmarks.results")
    speeds = {"train": 600, "vec-torch": 1200, "mujoco-warp:cylinders": 100, "mujoco-warp:spheres": 300}
    speeds |= {"rsl-rl:defaults": 100, "rsl-rl:bf16": 150}
    measured = [results.Result(case, TASK, 8, {"steps_per_second": speed}) for case, speed in speeds.items()]
    measured.append(results.Result("isaaclab", TASK, 16, {"steps_per_second": 1}))
    assert {name: ratio for name, _, _, ratio in results.ratios(measured)} == pytest.approx(
        {
            "vec-torch / mujoco-warp:cylinders": 12,
            "vec-torch / mujoco-warp:spheres": 4,
            "train / rsl-rl:defaults": 6,
            "train / rsl-rl:bf16": 4,
            f"train / {results.TOGETHER}": 6,  # 1 / 300 s and 1 / 150 s a sample make 100 a second
        }
    )


def test_memory_per_robot_leaves_out_what_a_smaller_batch_holds_too(load):
    results = load("benchmarks.results")
    batches = [results.Result("physics", TASK, count, {"bytes": 1000 + 7 * count}) for count in (10, 20, 50)]
    assert [results.bytes_per_robot(batch, batches) for batch in batches] == [107, 7, 7]

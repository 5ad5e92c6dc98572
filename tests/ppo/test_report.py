"""The report, read as a browser shows it."""

import json
import shutil
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch
from support.browser import HOSTILE, open_page
from support.training import read_scalars

from ppo import evaluate
from ppo.evaluation import evaluate as evaluate_policy
from ppo.policy import load_policy
from ppo.report import charts, sections
from ppo.report.curves import read_curves
from ppo.training.events import EventLog


@pytest.fixture(scope="module")
def result(tiny_run):
    return evaluate_policy(load_policy(tiny_run), episodes=4, device="cpu")


def test_checkpoints_and_simulators_stand_side_by_side_and_names_stay_text(tiny_run, tmp_path):
    shutil.copytree(tiny_run, HOSTILE)
    words = ["--checkpoint", str(tiny_run), HOSTILE, "--backend", "builtin", "mujoco", "--episodes", "4"]
    words += ["--json", "scores.json", "--report", "report.html", "--max_error_ratio", "1000", "--device", "cpu"]
    names = [f"terrain.kinds.0.name={json.dumps(HOSTILE, ensure_ascii=False)}"]
    evaluate.main([*words, *names, "episode_length_s=1.1", "rewards.<b>.weight=-1", "rewards.<b>.function=roll_l2"])
    scores = json.loads((tmp_path / "scores.json").read_text())

    with open_page((tmp_path / "report.html").as_uri()) as (page, addresses):
        assert page.locator("h2").all_inner_texts() == ["Scores", "Learning", "Reward terms", "Tracking", "Ground"]
        columns = page.locator("thead").first.locator("th").all_text_contents()[1:]
        assert [text.strip() for text in columns] == [f"{name} in {sim}" for name in scores for sim in scores[name]]
        row = page.locator("tbody").first.locator("tr", has_text="Yaw rate error").locator("td").all_inner_texts()
        assert row == [f"{metrics['yaw_rate_error']:.4f}" for run in scores.values() for metrics in run.values()]
        assert page.locator("h3").last.inner_text() == f"{HOSTILE} by level"
        assert page.get_by_role("rowheader", name="<b>", exact=True).count() == 1
        assert page.locator("img, b, script").count() == 0
        assert page.get_by_role("img", name="Return").locator("polyline").count() == 2
        assert page.get_by_role("img", name="Roll peak").locator("polyline").count() == 4
        assert addresses == [page.url]


def test_the_reward_terms_add_up_to_the_return(result):
    rows = sections.reward_rows([result])
    assert len(rows) == 22
    assert sum(cells[0][0] for _, cells in rows) == pytest.approx(result.metrics["mean_return"], abs=1e-5)


def test_scores_are_split_by_kind_of_ground_and_level(result):
    rows = {"column": [0, 0, 1, 2], "level": [0, 1, 0, 0], "roll_sq": [4, 16, 1, 17], "tilt_steps": [100] * 4}
    episodes = result.episodes | {name: torch.tensor(values, dtype=torch.float32) for name, values in rows.items()}
    hills, stairs = sections.grounds([replace(result, episodes=episodes, kinds=("hills", "stairs", "stairs", "mud"))])
    roll = sections.BY_KIND.index("roll_rms")
    assert (hills.kind, hills.scores[0][1][roll]) == ("hills", f"{0.1**0.5:.4f}")
    assert (stairs.kind, stairs.scores[0][1][roll]) == ("stairs", "0.3000")
    assert stairs.scores[0][1][sections.BY_KIND.index("standstill_drift")] == "-"
    chart = hills.charts[0]
    down, across = ({text: place for place, text in ticks} for ticks in (chart.y_ticks, chart.x_ticks))
    assert chart.title == "Roll RMS"
    assert chart.lines[0][1] == f"{across['0']:g},{down['0.2']:g} {across['1']:g},{down['0.4']:g}"


@pytest.mark.parametrize("values", [[0.0], [-3.0, -3.0], [1e-12, 2e-12], [np.nan, 1e30, -np.inf], [5.0, 5.0 + 1e-13]])
def test_any_values_stay_inside_the_chart(values):
    chart = charts.line_chart("", "", [charts.Line(np.arange(len(values)), np.array(values), 0)])
    points = np.array([point.split(",") for point in chart.lines[0][1].split()], float)
    assert len(points) == np.isfinite(values).sum()
    assert ((points >= (charts.LEFT, charts.TOP)) & (points <= (charts.RIGHT, charts.BOTTOM))).all()


def test_curves_are_what_tensorboard_reads(tiny_run):
    curves = read_curves(tiny_run, 2)
    assert {tag: dict(points.T.tolist()) for tag, points in curves.items()} == read_scalars(tiny_run)


def test_curves_survive_a_kill_and_stop_at_the_checkpoint(tmp_path):
    for start, value in ((0, 1.0), (2, 2.0)):
        with closing(EventLog(tmp_path, start)) as log:
            for iteration in range(start + 1, 7):
                log.write(iteration, {"x": value})
    newest = max(tmp_path.iterdir())
    newest.write_bytes(newest.read_bytes()[:-7])
    assert read_curves(tmp_path, 10)["x"].tolist() == [[1, 2, 3, 4, 5], [1, 1, 2, 2, 2]]
    assert read_curves(tmp_path, 3)["x"].tolist() == [[1, 2, 3], [1, 1, 2]]


def test_a_long_curve_is_averaged(tmp_path):
    with closing(EventLog(tmp_path, 0)) as log:
        for iteration in range(1, 401):
            log.write(iteration, {"x": iteration % 2})
    iterations, values = read_curves(tmp_path, 400)["x"]
    assert iterations[[0, -1]].tolist() == [1.5, 399.5]
    assert set(values) == {0.5}


def test_a_report_that_cannot_be_written_is_refused_first(refusal):
    assert "is a folder" in refusal(evaluate.main, ["--checkpoint", "absent", "--report", "."])

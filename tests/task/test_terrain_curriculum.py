from collections import Counter

import pytest
import torch
from support.scripted import LEVEL_START, NO_PUSHES, SMALL_MAP, idle, scripted_task

BOTH_WAYS = pytest.mark.parametrize("fixed_shapes", [False, True])
COARSE = {"terrain.horizontal_resolution": 0.25}


def make(rule, num_envs, level=1, fixed_shapes=False):
    """Episodes of 1 s, so that a speed is also a distance. A promotion takes 4 m."""
    overrides = SMALL_MAP | LEVEL_START | NO_PUSHES | {"episode_length_s": 1.0, "curriculum.terrain.rule": rule}
    overrides["terminations.terrain_out_of_bounds.enabled"] = False
    task = scripted_task("Solenopsis-Smooth-v0", overrides, num_envs, fixed_shapes=fixed_shapes)
    task.terrain_curriculum.level.fill_(level)
    task.reset()
    return task


def drive(task, command, speed, steps):
    speed = torch.as_tensor(speed, dtype=torch.float32)

    def script(state):
        state.root_lin_vel_b[:, 0] = speed
        state.root_pos_w[:, 0] += speed * task.dt

    task.set_command(vx=command)
    task.sim.script = script
    idle(task, steps)


@BOTH_WAYS
def test_displacement(fixed_shapes):
    command, speed, level = zip(
        (5, 4.1, 2),
        (20, 4.1, 2),  # promotion comes first
        (5, -4.1, 2),  # in any direction
        (5, 3.9, 1),
        (5, 2.6, 1),
        (5, 2.4, 0),
        (5, 0.0, 0),
        (0, 0.0, 1),
        strict=True,
    )
    task = make("displacement", len(level), fixed_shapes=fixed_shapes)
    drive(task, command, speed, 50)
    assert tuple(task.terrain_curriculum.level.tolist()) == level
    assert task.sim.state.root_pos_w[:, 0].tolist() == [(row - 1.5) * 8 for row in level]


@BOTH_WAYS
def test_tracking(fixed_shapes):
    command, speed, level = zip(
        (10, 7.1, 2),
        (-10, -7.1, 2),
        (10, 6.9, 1),
        (10, 5.1, 1),
        (10, 4.9, 0),
        (10, -9.0, 0),
        (4.1, 0.0, 0),
        (3.9, 0.0, 1),  # too little was asked to judge by
        (3.9, 5.0, 1),
        (5, 3.9, 1),  # tracks well, but stays near the start
        strict=True,
    )
    task = make("tracking", len(level), fixed_shapes=fixed_shapes)
    drive(task, command, speed, 50)
    assert tuple(task.terrain_curriculum.level.tolist()) == level


@pytest.mark.parametrize(("rule", "there_and_back", "fallen_far_away"), [("displacement", 0, 2), ("tracking", 2, 0)])
def test_where_the_rules_disagree(rule, there_and_back, fallen_far_away):
    task = make(rule, 1)
    drive(task, 10, 10, 25)
    drive(task, -10, -10, 25)
    assert task.terrain_curriculum.level.item() == there_and_back

    task = make(rule, 1)
    drive(task, 10, 10, 25)
    task.sim.tilt(1.0)
    idle(task)
    assert task.terrain_curriculum.level.item() == fallen_far_away


@pytest.mark.parametrize("rule", ["displacement", "tracking"])
def test_levels_stop_at_the_bottom_and_scatter_from_the_top(rule):
    task = make(rule, 400, level=0)
    drive(task, 10, 0, 50)
    assert not task.terrain_curriculum.level.any()
    drive(task, 10, 10, 150)
    assert (task.terrain_curriculum.level == 3).all()
    drive(task, 10, 10, 50)
    assert task.terrain_curriculum.level.bincount().tolist() == pytest.approx([100] * 4, abs=30)


@pytest.mark.parametrize("autoreset", ["next_step", "disabled"])
def test_a_single_robot_climbs_through_explicit_resets_of_finished_episodes_only(autoreset):
    task = make("displacement", 1)
    task.autoreset = autoreset
    for steps, level in ((49, 1), (50, 2)):
        drive(task, 5, 5, steps)
        task.reset()
        assert task.terrain_curriculum.level.item() == level


def test_a_shortened_episode_moves_nobody():
    task = make("displacement", 20)
    task.set_episode_length(torch.full((20,), 45))
    drive(task, 5, 0, 5)
    assert task.output.done.all()
    assert (task.terrain_curriculum.level == 1).all()
    drive(task, 5, 0, 50)
    assert not task.terrain_curriculum.level.any()


def test_starting_levels_and_columns():
    tiles = scripted_task("Solenopsis-Rough-v0", COARSE, num_envs=200).terrain_curriculum
    assert set(tiles.level.tolist()) == {0, 1, 2}
    assert tiles.column.tolist() == [robot // 10 for robot in range(200)]


def test_with_fewer_robots_than_columns_each_reset_draws_one():
    task = scripted_task("Solenopsis-Smooth-v0", SMALL_MAP)
    columns = set()
    for _ in range(40):
        task.reset()
        columns.add(task.terrain_curriculum.column.item())
    assert columns == set(range(5))


def test_evaluation_spreads_robots_evenly_and_leaves_them_there():
    task = scripted_task("Biped-Mixed-v0", {"episode_length_s": 0.1}, num_envs=180, evaluation=True)
    tiles, kinds = task.terrain_curriculum, task.sim.scene.terrain.column_kinds
    task.sim.tilt(1.0)
    idle(task, 7)
    spread = Counter(zip(tiles.level.tolist(), [kinds[column] for column in tiles.column], strict=True))
    assert (len(spread), set(spread.values())) == (6 * 5, {6})
    assert len(tiles.column.unique()) == 12
    assert task.command[:, 0].abs().max() > 0.9


def test_levels_are_logged_by_kind():
    task = scripted_task("Biped-Mixed-v0", num_envs=12)
    task.terrain_curriculum.level.copy_(torch.tensor([0, 1, 2, 3, 3, 3, 0, 0, 0, 4, 5, 3]))
    logs = {tag.removeprefix("Curriculum/terrain_levels"): value for tag, value in task.pop_logs().items()}
    assert [logs[kind] for kind in ("", "/flat", "/random_rough", "/slope", "/boxes", "/stairs")] == [
        2,
        1,
        3,
        0,
        4.5,
        3,
    ]

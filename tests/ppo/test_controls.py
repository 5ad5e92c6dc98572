"""What the viewer's controls do to the task."""

from contextlib import closing

import pytest
import torch
from support.browser import free_port

from ppo.viewer.controls import Controls
from ppo.viewer.placement import for_show, place_robots
from wheelleg_gym.build import load_task, make_task
from wheelleg_gym.render.live import LiveView


@pytest.fixture(scope="module")
def shown():
    spec = for_show(load_task("Biped-Mixed-v0", {"terrain.rows": 2}), 3, ())
    task = make_task(spec, 3, device="cpu", evaluation=True)
    place_robots(task, "flat", 0)
    with closing(LiveView(task, free_port())) as view:
        yield task, view, Controls(view, "title", "flat", 0)


def test_ground_and_level_move_every_robot_to_that_tile(shown):
    task, view, controls = shown
    controls.kind.value, controls.level.value, controls.followed.value = "stairs", 1, 2
    controls.apply()
    view.render()
    terrain = task.sim.scene.terrain
    centre = torch.tensor(terrain.origins[1, terrain.column_kinds.index("stairs"), :2])
    assert ((task.sim.state.root_pos_w[:, :2] - centre).abs() <= 0.5).all()
    assert view.stage.followed == 2


def test_a_crowd_spreads_over_the_tiles_of_one_level():
    task = make_task(load_task("Biped-Mixed-v0", {"terrain.rows": 2}), 10, device="cpu", evaluation=True)
    place_robots(task, "random_rough", 1)
    assert task.terrain_curriculum.column.tolist() == [4, 4, 4, 3, 3, 3, 5, 5, 5, 4]
    assert set(task.terrain_curriculum.level.tolist()) == {1}


def test_a_held_command_may_pass_the_sliders_range_and_random_ends_it(shown):
    task, _, controls = shown
    controls.hold(vx=1.5)
    controls.apply()
    assert task.command.tolist() == [[1.5, 0, 0]] * 3
    controls.random.value = True
    controls.apply()
    assert task.command[:, 0].abs().max() <= 1


def test_a_push_is_twice_the_tasks(shown):
    task, _, controls = shown
    task.reset()
    controls.push()
    assert task.sim.state.root_lin_vel_b.norm(dim=1).tolist() == pytest.approx([0.3] * 3, abs=1e-4)


def test_the_users_own_settings_stay():
    spec = load_task("Biped-Flat-v0")
    assert for_show(spec, 1, ()).config.episode_length_s > 3600
    assert for_show(spec, 1, ["episode_length_s"]).config.episode_length_s == 5

import pytest
import torch
from support.scripted import NO_PUSHES, idle, scripted_task

PERIOD = 12  # steps in an episode


def make(rule, skill, num_envs=400, overrides=None, fixed_shapes=False):
    """Robots that reach the share `skill` of each commanded speed."""
    settings = {"episode_length_s": 0.2, "curriculum.speed.rule": rule, "curriculum.speed.min_command_age": 0.03}
    task = scripted_task("Biped-Flat-v0", NO_PUSHES | settings | (overrides or {}), num_envs, fixed_shapes=fixed_shapes)
    task.sim.script = lambda state: state.root_lin_vel_b[:, 0].copy_(skill * task.command[:, 0])
    return task


def top_speed(task):
    return round(task.pop_logs()["Curriculum/command_vx_max"], 5)


@pytest.mark.parametrize("fixed_shapes", [False, True])
@pytest.mark.parametrize("rule", ["episode_reward", "tracking"])
def test_good_robots_climb_one_stage_per_period_to_the_top(rule, fixed_shapes):
    task, speeds = make(rule, 1.0, fixed_shapes=fixed_shapes), []
    idle(task, PERIOD - 1)
    for _ in range(10):
        speeds.append(top_speed(task))
        idle(task, PERIOD)
    assert speeds == [0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.0, 1.0]
    assert (task.command[:, 0].min(), task.command[:, 0].max()) == pytest.approx((-1, 1), abs=0.05)


@pytest.mark.parametrize(("skill", "expected"), [(0.0, 0.3), (0.79, 0.3), (0.81, 0.4)])
def test_tracking_needs_four_fifths_of_the_distance(skill, expected):
    task = make("tracking", skill)
    idle(task, PERIOD)
    assert top_speed(task) == expected


@pytest.mark.parametrize(("falling", "expected"), [(79, 0.4), (81, 0.3)])
def test_tracking_allows_a_fifth_of_the_episodes_to_fall(falling, expected):
    task = make("tracking", 1.0)
    idle(task, PERIOD - 1)
    task.sim.tilt(1.0, robots=slice(falling))
    idle(task)
    assert top_speed(task) == expected


def test_tracking_ignores_slow_and_new_commands():
    task = make("tracking", 1.0)

    def script(state):
        counted = (task.command[:, 0].abs() >= 0.15) & (task.commands.age >= 2)
        state.root_lin_vel_b[:, 0] = torch.where(counted, 0.81, -5.0) * task.command[:, 0]

    task.sim.script = script
    idle(task, PERIOD)
    assert top_speed(task) == 0.4


def test_tracking_keeps_its_window_until_it_has_enough_samples():
    task = make("tracking", 1.0, num_envs=1, overrides={"curriculum.speed.min_samples": 25})
    task.set_command(vx=0.3)
    idle(task, 2 * PERIOD)
    assert top_speed(task) == 0.3
    idle(task, PERIOD)
    assert top_speed(task) == 0.4


@pytest.mark.parametrize(("command", "expected"), [(0.14, 0.4), (0.145, 0.3)])
def test_episode_reward_needs_four_fifths_of_the_best_reward(command, expected):
    task = make("episode_reward", 0.0, num_envs=4)
    task.set_command(vx=command)  # exp(-(command / 0.3)^2) is 0.804 and 0.792
    idle(task, PERIOD)
    assert top_speed(task) == expected


def test_the_published_rule_passes_idle_robots_and_stalls_out_of_phase():
    task = make("episode_reward", 0.0)
    idle(task, PERIOD)
    assert top_speed(task) == 0.4

    task = make("episode_reward", 1.0)
    idle(task, 3)
    task.reset()
    idle(task, 3 * PERIOD)
    assert top_speed(task) == 0.3


@pytest.mark.parametrize(("other_rank_skill", "expected"), [(0.0, 0.3), (0.7, 0.4)])
def test_ranks_decide_together(other_rank_skill, expected):
    ranks = [make("tracking", 1.0), make("tracking", other_rank_skill)]
    for task in ranks:
        task.all_reduce = lambda tensor, operation: None
        idle(task, PERIOD + 2)
        assert top_speed(task) == 0.3
    total = sum(task.state_dict()["task"]["speed.window"] for task in ranks)
    for task in ranks:
        task.all_reduce = lambda tensor, operation: tensor.copy_(total)
        task.sync_curriculum()
        task.sync_curriculum()
        assert task.speed_curriculum.vx_range.tolist() == pytest.approx([-expected, expected])


def test_a_stage_carries_over_to_another_task():
    task = scripted_task("Biped-Mixed-v0", num_envs=500)
    task.speed_curriculum.begin(4)
    task.reset()
    assert task.command[:, 0].abs().max() == pytest.approx(0.7, abs=0.02)
    task.reset(seed=0)
    assert top_speed(task) == 0.3

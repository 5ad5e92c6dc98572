"""The `DirectRLEnv` on a live scene, against Isaac Lab's own terms and sensors."""

from types import SimpleNamespace

import gymnasium
import pytest
import torch
from isaaclab.app import launch_simulation
from isaaclab.envs import DirectRLEnv, mdp
from isaaclab.managers import SceneEntityCfg
from isaaclab.sensors import ContactSensorCfg, RayCasterCfg, patterns

import wheelleg_gym.envs.isaaclab_tasks  # noqa: F401
from wheelleg_gym.envs.isaaclab_cfg import make_env_cfg
from wheelleg_gym.errors import InputError
from wheelleg_gym.sim.isaaclab.names import GROUND_PATH, ROBOT_PATH

ROBOTS = 6
KNEES, WHEELS = [0, 1, 2, 3], [4, 5, 6, 7]
WHEEL_LINKS, OTHER_LINKS = [5, 6, 7, 8], [0, 1, 2, 3, 4]
SWITCHED_ON = ("flat_orientation_l2", "joint_vel_l2", "joint_vel_wheel_l2", "joint_deviation_l1", "is_terminated")
OVERRIDES = [
    *("terrain.rows=1", "terrain.columns=5", "terrain.border=6"),  # stairs, a pit, boxes, rough ground and a slope
    *("reset.x=[-3.5,3.5]", "reset.y=[-3.5,3.5]", "curriculum.terrain.max_init_level=0"),
    *("rewards.contact_forces.threshold=20", "rewards.joint_pos_limits.soft_ratio=0.3"),
    *(f"rewards.{name}.weight=-1" for name in SWITCHED_ON),
]


def ray_caster(size, resolution):
    return RayCasterCfg(
        prim_path=f"{ROBOT_PATH}/link_0",
        offset=RayCasterCfg.OffsetCfg(pos=(0.0, 0.0, 5.0)),
        ray_alignment="yaw",
        pattern_cfg=patterns.GridPatternCfg(resolution=resolution, size=size),
        mesh_prim_paths=[GROUND_PATH],
        global_world_only=True,
    )


@pytest.fixture(scope="module", params=["ovphysx", "newton"])
def env(request):
    cfg = make_env_cfg("Solenopsis-Rough-v0", [*OVERRIDES, f"sim.isaaclab_physics={request.param}"])
    cfg.sim.device, cfg.scene.num_envs, cfg.seed = "cpu", ROBOTS, 3
    cfg.scene.scan, cfg.scene.patch = ray_caster((1.6, 1.0), 0.1), ray_caster((0.1, 0.1), 0.05)
    cfg.scene.history = ContactSensorCfg(prim_path=f"{ROBOT_PATH}/link_.*", history_length=3, track_air_time=True)
    cfg.scene.lazy_sensor_update = False
    with launch_simulation(cfg):
        env = gymnasium.make("Isaac-Solenopsis-Rough-Direct-v0", cfg=cfg).unwrapped
        yield env
        env.close()


def flail(env, steps, size=2.0):
    generator = torch.Generator().manual_seed(0)
    for _ in range(steps):
        yield env.step(size * torch.randn(ROBOTS, 8, generator=generator))


def isaac_lab_rewards(env, command, action, previous_action):
    """Its functions look for managers, which a direct environment lacks."""
    adapter = SimpleNamespace(
        scene=env.scene,
        command_manager=SimpleNamespace(get_command=lambda _: command),
        action_manager=SimpleNamespace(action=action, prev_action=previous_action),
    )
    knees, wheels = SceneEntityCfg("robot", joint_ids=KNEES), SceneEntityCfg("robot", joint_ids=WHEELS)
    limits = env.scene["robot"].data.joint_pos_limits.torch
    middle = limits.mean(dim=-1, keepdim=True)
    env.scene["robot"].data.soft_joint_pos_limits.torch.copy_(middle + 0.3 * (limits - middle))
    others = SceneEntityCfg("history", body_ids=sensors_of(env, OTHER_LINKS))
    return {
        "lin_vel_z_l2": mdp.lin_vel_z_l2(adapter),
        "ang_vel_xy_l2": mdp.ang_vel_xy_l2(adapter),
        "flat_orientation_l2": mdp.flat_orientation_l2(adapter),
        "base_height_l2": mdp.base_height_l2(adapter, 0.45, sensor_cfg=SceneEntityCfg("patch")),
        "track_lin_vel_xy_exp": mdp.track_lin_vel_xy_exp(adapter, 0.5**0.5, "base_velocity"),
        "track_ang_vel_z_exp": mdp.track_ang_vel_z_exp(adapter, 0.5, "base_velocity"),
        "joint_torques_l2": mdp.joint_torques_l2(adapter, knees),
        "joint_vel_l2": mdp.joint_vel_l2(adapter, knees),
        "joint_vel_wheel_l2": mdp.joint_vel_l2(adapter, wheels),
        "joint_acc_l2": mdp.joint_acc_l2(adapter, knees),
        "joint_acc_wheel_l2": mdp.joint_acc_l2(adapter, wheels),
        "joint_deviation_l1": mdp.joint_deviation_l1(adapter, knees),
        "joint_pos_limits": mdp.joint_pos_limits(adapter, knees),
        "action_rate_l2": mdp.action_rate_l2(adapter),
        "undesired_contacts": mdp.undesired_contacts(adapter, 1.0, others).float(),
    }


def sensors_of(env, links):
    return env.scene["history"].find_sensors([f"link_{link}" for link in links], preserve_order=True)[0]


def test_it_is_a_direct_environment_with_the_tasks_spaces(env):
    observations, _ = env.reset()
    assert isinstance(env, DirectRLEnv)
    assert env.action_space.shape == (ROBOTS, 8)
    assert env.observation_space.shape == observations["policy"].shape == (ROBOTS, 33)
    assert env.state_space.shape == observations["critic"].shape == (ROBOTS, 223)
    assert (env.max_episode_length, env.step_dt) == (1000, 0.02)


def test_our_rewards_equal_isaac_labs(env):
    env.reset(seed=1)
    task, generator, previous, seen = env.task, torch.Generator().manual_seed(0), torch.zeros(ROBOTS, 8), set()
    for step in range(40):
        action = 2.0 * torch.randn(ROBOTS, 8, generator=generator)
        action[:2, :4] = torch.tensor([6.0, 6.0, -6.0, -6.0])  # these two lie down on their legs
        command, running = task.command.clone(), task.episode_length == step
        _, _, terminated, truncated, _ = env.step(action)
        running &= ~(terminated | truncated)
        for name, theirs in isaac_lab_rewards(env, command, action, previous).items():
            weight = task.config.rewards[name].weight * env.step_dt
            ours = task.rewards.values[:, task.rewards.names.index(name)] / weight
            torch.testing.assert_close(ours[running], theirs[running], rtol=2e-3, atol=1e-4, msg=f"{name}: {{}}".format)
            seen |= {name} if ours[running].any() else set()
        previous = action
    assert seen == set(isaac_lab_rewards(env, command, action, previous))


def test_our_observations_and_scan_equal_isaac_labs(env):
    env.reset(seed=2)
    relief = 0.0
    for observations, _, terminated, _, _ in flail(env, 10):
        critic = observations["critic"][~terminated]
        angles = mdp.joint_pos_rel(env) * (torch.arange(8) < 4)
        motion = [mdp.base_lin_vel(env), mdp.base_ang_vel(env), mdp.projected_gravity(env), env.task.command]
        theirs = torch.cat([*motion, angles, mdp.joint_vel_rel(env)], dim=1)[~terminated]
        torch.testing.assert_close(critic[:, :28], theirs.clamp(-100, 100), rtol=1e-4, atol=1e-4)
        scan = mdp.height_scan(env, SceneEntityCfg("scan"), 0.5).clamp(-1, 1)[~terminated]
        # A ray within rounding of a step's edge may fall on either side.
        assert ((critic[:, 36:] - scan).abs() > 1e-3).sum() <= 2
        relief = max(relief, (scan.amax(dim=1) - scan.amin(dim=1)).max())
    assert relief > 0.1


def test_our_contact_history_equals_the_contact_sensors(env):
    """With friction, which Isaac Lab's own `contact_forces` term leaves out."""
    env.reset(seed=1)
    state, links, peak = env.simulator.state, sensors_of(env, range(9)), 0.0
    for _, _, terminated, _, _ in flail(env, 15):
        history = env.scene["history"].data.net_forces_w_history.torch[:, :, links][~terminated]
        torch.testing.assert_close(state.contact_force_w[~terminated], history[:, 0])
        torch.testing.assert_close(state.contact_force_peak[~terminated], history.norm(dim=-1).amax(dim=1))
        peak = max(peak, history.max())
    assert peak > 50.0


def test_a_time_out_gives_the_terminal_observation_and_the_logs(env):
    env.reset(seed=1)
    env.episode_length_buf = torch.tensor([998, 0, 0, 0, 0, 0])  # as RSL-RL staggers the episodes
    action = torch.full((ROBOTS, 8), 0.25)
    first, _, _, truncated, extras = env.step(action)
    kept = first["policy"].clone()
    assert not truncated.any()
    assert "final_obs" not in extras

    observations, _, terminated, truncated, extras = env.step(action)
    assert truncated.tolist() == [True, *[False] * 5]
    assert not terminated.any()
    assert env.episode_length_buf.tolist() == env.task.episode_length.tolist() == [0, *[2] * 5]
    assert (extras["final_obs"]["policy"][0, 25:] == 0.25).all()
    assert not observations["policy"][0, 25:].any()
    assert not observations["critic"][0, 12:28].any()
    assert any(tag.startswith("Curriculum/") for tag in extras["log"])
    assert torch.equal(first["policy"], kept)


def test_a_fall_terminates_where_isaac_labs_test_does(env):
    env.reset(seed=1)
    robot = env.scene["robot"]
    pose = robot.data.root_link_pose_w.torch.clone()
    half_roll = torch.linspace(0.6, 1.2, ROBOTS) / 2
    pose[:, 2:] = torch.stack([pose[:, 2] + 1.0, half_roll.sin(), 0 * half_roll, 0 * half_roll, half_roll.cos()], 1)
    robot.write_root_link_pose_to_sim_index(root_pose=pose)
    theirs = mdp.bad_orientation(env, 0.9)
    _, _, terminated, _, extras = env.step(torch.zeros(ROBOTS, 8))
    assert terminated.tolist() == theirs.tolist() == [False] * 3 + [True] * 3
    assert extras["log"]["Episode_Termination/bad_orientation_2"] == pytest.approx(0.5)


def test_isaac_labs_loop_and_the_tasks_own_step_agree(env):
    """In the air, because an engine's contact caches outlive a reset."""
    first, _ = env.reset(seed=5)
    # Isaac Lab's reset() hands PhysX the wrench once more, which it adds to the next substep's. Start after that.
    env.task.step(torch.zeros(ROBOTS, 8))
    env.task.reset(seed=5)
    env.task.push((0.0, 0.0, 4.0))
    *_, (observations, reward, *_) = flail(env, 2, size=0.5)
    output = env.task.reset(seed=5)
    torch.testing.assert_close(output.policy_obs, first["policy"])
    env.task.push((0.0, 0.0, 4.0))
    generator = torch.Generator().manual_seed(0)
    for _ in range(2):
        env.task.step(0.5 * torch.randn(ROBOTS, 8, generator=generator))
    torch.testing.assert_close(output.policy_obs, observations["policy"], rtol=1e-3, atol=1e-3)
    torch.testing.assert_close(output.critic_obs, observations["critic"], rtol=1e-3, atol=1e-3)
    torch.testing.assert_close(output.reward, reward, rtol=1e-3, atol=1e-3)


def test_a_second_scene_is_refused_and_the_first_lives_on(env):
    with pytest.raises(InputError, match="one scene at a time"):
        gymnasium.make("wheelleg_gym:Biped-Flat-v0", backend="isaaclab", device="cpu")
    env.reset()
    observations, *_ = env.step(torch.zeros(ROBOTS, 8))
    assert observations["critic"].isfinite().all()

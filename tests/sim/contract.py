"""What every simulator must do. Subclass `SimulatorContract` and give it an `engine` fixture of class scope.

All tests share one small scene, because Isaac Lab takes long to open one and allows no second.
"""

import io
from dataclasses import dataclass, field

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation
from sim.contract_scene import (
    ALOFT,
    DT,
    EFFORT_LIMIT,
    FRONT,
    GROUND_FRICTION,
    JOINTS,
    KNEE_NAMES,
    KNEES,
    MASS,
    PLACES,
    RADIUS,
    ROBOTS,
    STANDING,
    SUBSTEPS,
    WHEEL_LINKS,
    WHEEL_NAMES,
    WHEELS,
    close,
    contract_robot,
    restart,
    snapshot,
    stand,
    steady_the_legs,
    velocity_w,
)
from support.physics import GRAVITY, body_parameters, drive, per_robot, run, set_targets, terrain_of, turned

from wheelleg_gym.build import make_simulator
from wheelleg_gym.sim.config import SimConfig
from wheelleg_gym.sim.protocol import Scene
from wheelleg_gym.terrain.ground import heights_at

HISTORY = (
    *("joint_acc", "joint_torque", "joint_torque_demand", "root_lin_acc_w", "contact_force_w", "contact_force_peak"),
    *("air_time", "contact_time", "last_air_time", "last_contact_time"),
)


@dataclass(frozen=True)
class Engine:
    """A backend, and where it is known to differ."""

    backend: str
    config: dict = field(default_factory=dict)  # SimConfig settings
    device: str = "cpu"
    exact: bool = True  # restoring a state, or breaking another robot, changes no bit
    one_friction: bool = False  # it slides at the mean of the two coefficients
    reports_friction: bool = True  # contact forces have their tangential part
    holds: float = 0.8  # the share of the static friction limit up to which a lying box is sure to stay


class SimulatorContract:
    @pytest.fixture(scope="class")
    @classmethod
    def terrain(cls):
        stairs = {"type": "stairs", "height": (0.1, 0.1), "tread": 1.0, "rim": 0.5, "platform": 3.0}
        slope = {"type": "slope", "slope": (0.1, 0.1), "platform": 2.0}
        kinds = stairs | {"inverted": True}, slope, stairs
        return terrain_of(*kinds, columns=3, border=12.0, horizontal_resolution=0.25)

    @pytest.fixture(scope="class")
    @classmethod
    def open_sim(cls, engine, terrain):
        config = SimConfig(dt=DT, substeps=SUBSTEPS, ground_friction=GROUND_FRICTION, **engine.config)
        scene = Scene(contract_robot(), terrain, config, ROBOTS, torch.device(engine.device), track_links=True)
        sim = make_simulator(scene, engine.backend)
        yield sim
        sim.close()

    @pytest.fixture
    def sim(self, open_sim):
        open_sim.set_body_parameters(body_parameters(open_sim))
        restart(open_sim)
        drive(open_sim, 0.0)
        return open_sim

    @pytest.fixture
    def rng(self):
        return np.random.default_rng(0)

    def test_quaternions_are_xyzw(self, sim):
        """A quarter turn about x puts the robot's left side up."""
        restart(sim, root_quat_w=(0.5**0.5, 0, 0, 0.5**0.5), root_lin_vel_w=(1, 2, 3), root_ang_vel_w=(0.4, 0.5, 0.6))
        state = snapshot(sim)
        close(state.gravity_b, (0, -1, 0), 1e-5)
        close(state.root_lin_vel_b, (1, 3, -2), 1e-4)
        close(state.root_ang_vel_b, (0.4, 0.6, -0.5), 1e-4)
        close(np.abs(state.root_quat_w), (0.5**0.5, 0, 0, 0.5**0.5), 1e-5)
        close(state.root_pos_w, ALOFT, 1e-5)

    def test_links_follow_the_joints_in_the_models_order(self, sim, rng):
        model, turn = sim.scene.robot.model, Rotation.random(ROBOTS, rng)
        assert [joint.name for joint in model.joints] == WHEEL_NAMES + KNEE_NAMES
        angles, speeds = rng.uniform(-0.6, 0.6, (2, ROBOTS, JOINTS))
        velocity, spin = rng.uniform(-1, 1, (2, ROBOTS, 3))
        motion = {"joint_vel": speeds, "root_lin_vel_w": velocity, "root_ang_vel_w": spin}
        restart(sim, root_quat_w=turn.as_quat(), joint_pos=angles, **motion)
        state = snapshot(sim)
        close(state.joint_pos, angles, 1e-5)
        close(state.joint_vel, speeds, 1e-5)
        for robot in range(ROBOTS):
            poses, later = (model.link_poses(angles[robot] + time * speeds[robot]) for time in (0.0, 1e-6))
            offsets = turn[robot].apply(poses[:, :3, 3])
            close(state.link_pos_w[robot], ALOFT[robot] + offsets, 1e-4)
            turns = turn[robot] * Rotation.from_matrix(poses[:, :3, :3])
            close((Rotation.from_quat(state.link_quat_w[robot]) * turns.inv()).magnitude(), 0, 1e-4)
            carried = velocity[robot] + np.cross(spin[robot], offsets - turn[robot].apply(model.links[0].com))
            close(state.link_lin_vel_w[robot], carried + turn[robot].apply((later - poses)[:, :3, 3] / 1e-6), 1e-3)

    def test_each_target_moves_its_own_joint(self, sim):
        chosen = np.eye(ROBOTS, JOINTS)
        set_targets(sim, sim.scene.robot.default_joint_pos + 0.2 * chosen, 8.0 * chosen * (np.arange(JOINTS) < 4))
        run(sim, 0.5)
        state = snapshot(sim)
        close(state.joint_vel[:, WHEELS], 8.0 * chosen[:, WHEELS], 0.1)
        close((state.joint_pos - sim.scene.robot.default_joint_pos)[:, KNEES], 0.2 * chosen[:, KNEES], 0.01)

    def test_free_fall(self, sim, rng):
        restart(sim, root_quat_w=Rotation.random(ROBOTS, rng).as_quat(), root_lin_vel_w=(1.0, -2.0, 0.0))
        run(sim, 0.4)
        state = snapshot(sim)
        close(velocity_w(state), (1.0, -2.0, -0.4 * GRAVITY), 2e-3)
        close(state.root_pos_w - ALOFT, (0.4, -0.8, -GRAVITY * 0.4**2 / 2), 0.012)
        close(state.root_lin_acc_w, (0, 0, -GRAVITY), 0.05)
        close(state.air_time, 0.4, 1e-4)
        assert not state.contact_force_peak.any()

    def test_torque_follows_the_pd_law_with_each_robots_gains_and_is_clipped(self, sim, rng):
        actuators = sim.scene.robot.actuators
        stiffness, damping = rng.uniform(0.8, 1.2, (2, ROBOTS, JOINTS)) * [[actuators.stiffness], [actuators.damping]]
        position = sim.scene.robot.default_joint_pos + rng.uniform(-0.3, 0.3, (ROBOTS, JOINTS))
        velocity = rng.uniform(-30, 30, (ROBOTS, JOINTS)) * actuators.velocity_mode
        restart(sim, stiffness=stiffness, damping=damping)
        set_targets(sim, position, velocity)
        sim.step()
        state = snapshot(sim)
        # The torque was computed one substep ago. Engines differ a little in how they advance the angle.
        speed = state.joint_vel - DT * state.joint_acc
        demand = stiffness * (position - (state.joint_pos - DT * state.joint_vel)) + damping * (velocity - speed)
        close(state.joint_torque_demand, demand, 0.25)
        close(state.joint_torque, state.joint_torque_demand.clip(-EFFORT_LIMIT, EFFORT_LIMIT), 1e-5)
        assert 0 < (np.abs(demand) > EFFORT_LIMIT).sum() < 4 * ROBOTS

    def test_the_clipped_torque_turns_the_wheel_and_its_armature(self, sim):
        steady_the_legs(sim)
        restart(sim)
        drive(sim, 100.0)
        sim.step()
        acceleration = 5.0 / (sim.scene.robot.model.links[1].inertia[1, 1] + 0.0025)
        close(snapshot(sim).joint_acc[:, WHEELS], acceleration, rtol=0.02)
        close(snapshot(sim).joint_vel[:, WHEELS], acceleration * SUBSTEPS * DT, rtol=0.02)

    def test_joints_stop_at_their_limits(self, sim):
        limits = np.array([(joint.lower, joint.upper) for joint in sim.scene.robot.model.joints[KNEES]]).T
        side = np.arange(ROBOTS) % 2
        beyond = limits[side] + np.where(side, 0.3, -0.3)[:, None]
        restart(sim, joint_pos=np.pad(0.95 * limits[side], ((0, 0), (4, 0))))
        set_targets(sim, np.pad(beyond, ((0, 0), (4, 0))), 0.0)
        close(run(sim, 0.5).joint_pos[-1, :, KNEES], limits[side], 0.01)

    def test_targets_arrive_after_each_groups_delay(self, sim):
        """A wheel at full torque gains the same speed in every substep, so its speed counts them."""
        wheel_delay, knee_delay = np.arange(ROBOTS), np.arange(ROBOTS)[::-1]
        steady_the_legs(sim)
        restart(sim, delay=np.repeat(np.stack([wheel_delay, knee_delay], axis=1), 4, axis=1))
        sim.step()
        drive(sim, 150.0)
        speeds = run(sim, 3 * SUBSTEPS * DT).joint_vel[..., WHEELS].mean(axis=-1)
        substeps_driven = (SUBSTEPS * np.arange(1, 4)[:, None] - wheel_delay).clip(min=0)
        close(speeds / (speeds[0, 0] / SUBSTEPS), substeps_driven, 0.1)

        sim.set_body_parameters(body_parameters(sim))
        restart(sim, delay=np.repeat(np.stack([wheel_delay, knee_delay], axis=1), 4, axis=1))
        drive(sim, 0.0)
        sim.step()
        set_targets(sim, sim.scene.robot.default_joint_pos + 0.3, 0.0)
        moved = np.abs(run(sim, 3 * SUBSTEPS * DT).joint_vel[..., KNEES]).max(axis=-1) > 0.05
        np.testing.assert_array_equal(moved, SUBSTEPS * np.arange(1, 4)[:, None] > knee_delay)

    def test_an_episodes_first_target_stands_in_for_the_missing_past(self, sim):
        drive(sim, -150.0)
        run(sim, 0.08)
        restart(sim, delay=np.arange(ROBOTS)[:, None])
        drive(sim, 150.0)
        sim.step()
        speeds = snapshot(sim).joint_vel[:, WHEELS]
        assert speeds.min() > 1.0
        close(speeds, speeds[0], rtol=1e-3)

    def test_a_reset_touches_only_the_masked_robots_and_clears_their_history(self, sim):
        stand(sim)
        drive(sim, 5.0)
        sim.step()
        before, mask = snapshot(sim), np.arange(ROBOTS) % 3 == 0
        restart(sim, mask, root_lin_vel_w=(1.0, 0.0, 0.0), stiffness=0.0, damping=0.0)
        after = snapshot(sim)
        for name, values in vars(after).items():
            close(values[~mask], getattr(before, name)[~mask], 1e-5, name=name)
            assert name not in HISTORY or not values[mask].any(), name
        close(after.root_pos_w[mask], ALOFT[mask], 1e-5)
        close(after.root_lin_vel_b[mask], (1, 0, 0), 1e-5)
        sim.step()
        after = snapshot(sim)
        assert not after.joint_torque[mask].any()
        assert not after.contact_force_peak[mask].any()
        assert after.joint_torque[~mask].all()

    def test_a_push_adds_world_velocity_to_the_masked_robots(self, sim):
        restart(sim, root_quat_w=turned(yaw=np.pi / 2), root_lin_vel_w=(1.0, 0.0, 0.0))
        mask = np.arange(ROBOTS) % 2 == 0
        sim.push(per_robot(sim, mask, dtype=torch.bool), per_robot(sim, (0.5, 2.0, 0.0), 3))
        expected = np.where(mask[:, None], (2.0, -1.5, 0.0), (0.0, -1.0, 0.0))
        close(snapshot(sim).root_lin_vel_b, expected, 1e-4)
        sim.step()
        close(snapshot(sim).root_lin_vel_b[:, :2], expected[:, :2], 2e-3)

    def test_a_wrench_is_held_in_the_base_frame_and_acts_at_its_centre_of_mass(self, sim, rng):
        """The base outweighs the legs so far that the robot is one rigid body of known mass and inertia."""
        parameters, turn = body_parameters(sim), Rotation.random(ROBOTS, rng)
        parameters.mass[:, 0] = 3000.0
        parameters.com[:, 0] = per_robot(sim, (0.2, -0.1, 0.1), 3)
        inertia = np.array([[300.0, 40.0, -30.0], [40.0, 400.0, 50.0], [-30.0, 50.0, 500.0]])
        inertias = rng.uniform(0.7, 1.3, (ROBOTS, 1, 1)) * inertia
        parameters.inertia[:, 0] = per_robot(sim, inertias, 3, 3)
        sim.set_body_parameters(parameters)
        force, torque = rng.uniform(-3000, 3000, (ROBOTS, 3)), rng.uniform(-100, 100, (ROBOTS, 3))
        restart(sim, root_quat_w=turn.as_quat(), force_b=force, torque_b=torque)
        run(sim, 0.2)
        state = snapshot(sim)
        close(velocity_w(state) / 0.2, turn.apply(force) / 3000.0 - (0, 0, GRAVITY), 0.02)
        close(state.root_ang_vel_b / 0.2, np.linalg.solve(inertias, torque[..., None])[..., 0], 0.03)

        # Half a turn reverses a force that turns with the base, so it ends up only sideways.
        parameters.inertia[:, 0] = 400.0 * torch.eye(3, device=sim.scene.device)
        sim.set_body_parameters(parameters)
        restart(sim, root_ang_vel_w=(0, 0, np.pi / 0.4), force_b=(30000.0, 0, 0))
        run(sim, 0.4)
        close(velocity_w(snapshot(sim))[:, :2], (0.0, 2 * 10.0 * 0.4 / np.pi), 0.15)

    def test_a_standing_robot_rests_on_its_tyres(self, sim):
        state = stand(sim)
        close(state.link_pos_w[:, WHEEL_LINKS, 2], RADIUS, 0.002)
        close(state.contact_force_w.sum(axis=1), (0, 0, MASS * GRAVITY), 0.02 * MASS * GRAVITY)
        assert (state.contact_force_w[:, WHEEL_LINKS, 2] > 30).all()
        assert not np.delete(state.contact_force_peak, WHEEL_LINKS, axis=1).any()

    def test_the_ground_is_the_terrains(self, sim):
        """In a pit, on its steps, on a slope and its top, and on a flight of stairs."""
        xy = np.array([(x, y) for y in (-8.0, 0.0, 8.0) for x in (-3.0, -2.0, 0.0, 2.0)])
        ground = heights_at(sim.scene.terrain, xy)
        assert np.ptp(ground) > 0.7
        state = stand(sim, root_pos_w=np.c_[xy, ground + 0.35], root_quat_w=turned(yaw=np.pi / 2))
        centres = state.link_pos_w[:, WHEEL_LINKS]
        close(centres[..., 2] - heights_at(sim.scene.terrain, centres[..., :2]), RADIUS, 0.005)

    def test_wheels_roll_forward_without_slip(self, sim):
        stand(sim)
        drive(sim, 8.0)
        rolling = run(sim, 1.5)
        close(rolling.root_lin_vel_b[-10:, :, 0].mean(axis=0), 8.0 * RADIUS, rtol=0.02)

    def test_contact_times_and_the_peak_force(self, sim):
        heights = np.linspace(0.03, 0.2, ROBOTS)
        lowest = snapshot(sim).link_pos_w[:, WHEEL_LINKS, 2].min() - RADIUS
        restart(sim, root_pos_w=ALOFT + np.outer(heights - lowest, (0, 0, 1)))
        drop = run(sim, 0.3)
        air, contact = drop.air_time[..., WHEEL_LINKS], drop.contact_time[..., WHEEL_LINKS]
        norms = np.linalg.norm(drop.contact_force_w, axis=-1)
        np.testing.assert_array_equal(contact > 0, norms[..., WHEEL_LINKS] > 1.0)
        np.testing.assert_array_equal(air > 0, contact == 0)
        assert (drop.contact_force_peak >= norms * (1 - 1e-5)).all()
        assert (drop.contact_force_peak > 1.2 * norms + 1.0).any()

        landed = (drop.last_air_time[..., WHEEL_LINKS] > 0).argmax(axis=0)[None]
        flight = np.take_along_axis(drop.last_air_time[..., WHEEL_LINKS], landed, axis=0)[0]
        # A wheel that hops and lands again within that control step has recorded the hop instead.
        touched, pressing = (
            np.take_along_axis(time[..., WHEEL_LINKS], landed, axis=0)[0] > 0
            for time in (drop.last_contact_time, drop.contact_time)
        )
        first = ~(touched & pressing)
        assert first.mean() > 0.5
        close((flight - np.sqrt(2 * heights / GRAVITY)[:, None])[first], 0.0, 2 * DT)

        standing = stand(sim)
        sim.step()
        close(snapshot(sim).contact_time[:, WHEEL_LINKS] - standing.contact_time[:, WHEEL_LINKS], SUBSTEPS * DT, 1e-5)
        sim.push(per_robot(sim, True, dtype=torch.bool), per_robot(sim, (0, 0, 5.0), 3))
        flying = run(sim, 0.1)
        total = standing.contact_time[:, WHEEL_LINKS] + SUBSTEPS * DT + 0.1
        close((flying.last_contact_time + flying.air_time)[-1, :, WHEEL_LINKS], total, 1e-4)

    def test_an_upturned_robot_touches_with_its_base(self, sim):
        state = stand(sim, root_pos_w=PLACES + np.array([0, 0, 0.07]), root_quat_w=(1, 0, 0, 0))
        close(state.contact_force_w[:, 0, 2], MASS * GRAVITY, rtol=0.03)
        assert not state.contact_force_peak[:, 1:].any()

    def test_each_robots_masses_load_the_ground(self, sim, rng):
        parameters = body_parameters(sim)
        parameters.mass.mul_(per_robot(sim, rng.uniform(0.6, 1.4, (ROBOTS, 9)), 9))
        sim.set_body_parameters(parameters)
        close(stand(sim).contact_force_w[..., 2].sum(axis=1), parameters.mass.sum(dim=1).cpu() * GRAVITY, rtol=0.02)

    def test_each_robots_centre_of_mass_moves_its_centre_of_pressure(self, sim):
        parameters, shifts = body_parameters(sim), np.linspace(-0.06, 0.06, ROBOTS)
        parameters.com[:, 0, 0] += per_robot(sim, shifts)
        sim.set_body_parameters(parameters)
        state = stand(sim)
        offsets = Rotation.from_quat(state.link_quat_w.reshape(-1, 4)).apply(parameters.com.cpu().reshape(-1, 3))
        centres = state.link_pos_w[..., 0] + offsets[:, 0].reshape(ROBOTS, -1)
        load = state.contact_force_w[..., 2]
        pressure = np.average(state.link_pos_w[..., 0], axis=1, weights=load)
        close(pressure, np.average(centres, axis=1, weights=parameters.mass.cpu()), 0.004)
        assert np.ptp(load[:, WHEEL_LINKS][:, FRONT].sum(axis=1)) > 20

    def test_each_shapes_friction_times_the_grounds_slows_a_slide(self, sim, engine):
        """Half of the robots slide sideways on their tyres and half on their backs."""
        parameters, sliding = body_parameters(sim), np.linspace(0.15, 0.4, ROBOTS)
        upturned = np.arange(ROBOTS) % 2 == 1
        for shape, (link, _) in enumerate(sim.scene.robot.model.shapes):
            touches = upturned if link == 0 else ~upturned
            parameters.sliding_friction[:, shape] = per_robot(sim, np.where(touches, sliding, 0.9))
        parameters.static_friction.copy_(parameters.sliding_friction + 0.2)
        sim.set_body_parameters(parameters)
        places = np.where(upturned[:, None], PLACES + np.array([0, 0, 0.07]), STANDING)
        stand(sim, root_pos_w=places, root_quat_w=np.where(upturned[:, None], (1, 0, 0, 0), (0, 0, 0, 1)))
        sim.push(per_robot(sim, True, dtype=torch.bool), per_robot(sim, (0, 1.2, 0), 3))
        slide = run(sim, 0.8)
        coefficient = GROUND_FRICTION * (sliding + 0.1 * engine.one_friction)
        travel = slide.root_pos_w[-1, :, 1] - PLACES[:, 1]
        slowing = coefficient * GRAVITY
        time = np.minimum(1.2 / slowing, 0.8)
        close(travel, 1.2 * time - slowing * time**2 / 2, rtol=0.1)
        if engine.reports_friction:
            force = slide.contact_force_w[:10].sum(axis=(0, 2))
            pressed = force[:, 2] > 0  # Newton's MuJoCo Warp may skip along, and be in the air whenever it is looked at
            assert pressed.mean() > 0.7
            close(-force[pressed, 1] / force[pressed, 2], coefficient[pressed], rtol=0.1)

    def test_static_friction_holds_up_to_its_limit(self, sim, engine):
        parameters = body_parameters(sim)
        parameters.static_friction.fill_(0.6)
        parameters.sliding_friction.fill_(0.3)
        sim.set_body_parameters(parameters)
        limit = GROUND_FRICTION * (0.45 if engine.one_friction else 0.6) * MASS * GRAVITY
        shares = np.where(np.arange(ROBOTS) % 2, 1.15, engine.holds)
        # Settled first: a soft contact grips nothing until it is pressed in.
        settled = stand(sim, root_pos_w=PLACES + np.array([0, 0, 0.06]), root_quat_w=(1, 0, 0, 0))
        lying = {name: getattr(settled, name) for name in ("root_pos_w", "root_quat_w", "joint_pos")}
        travel = stand(sim, force_b=np.outer(shares * limit, (1, 0, 0)), **lying).root_pos_w[:, 0] - PLACES[:, 0]
        assert (travel[shares < 1] < 0.02).all()
        assert (travel[shares > 1] > 0.15).all()

    @pytest.mark.parametrize("fault", [np.nan, 1e30])
    def test_a_broken_robot_disturbs_no_other_and_a_reset_mends_it(self, sim, engine, fault):
        def drive_off(value):
            places, velocity, speeds = STANDING.copy(), np.zeros((ROBOTS, 3)), np.full((ROBOTS, JOINTS), 5.0)
            if value is not None:
                places[1], velocity[4], speeds[7] = value, value, value
            restart(sim, root_pos_w=places, root_lin_vel_w=velocity)
            set_targets(sim, sim.scene.robot.default_joint_pos, speeds * (np.arange(JOINTS) < 4))
            run(sim, 0.2)
            return snapshot(sim)

        sound, broken, mended = drive_off(None), drive_off(fault), drive_off(None)
        others = np.delete(np.arange(ROBOTS), [1, 4, 7])
        if np.isnan(fault):
            reported = np.c_[broken.root_pos_w, broken.joint_vel, broken.joint_torque]
            assert not np.isfinite(reported[[1, 4, 7]]).all(axis=1).any()
        assert all(np.isfinite(values).all() for values in vars(mended).values())
        for name in vars(sound) if engine.exact else ("root_pos_w", "joint_pos"):
            tolerance = 0.0 if engine.exact else 0.02
            close(getattr(broken, name)[others], getattr(sound, name)[others], tolerance, name=name)
            close(getattr(mended, name), getattr(sound, name), tolerance, name=name)

    def test_a_restored_state_continues_the_same_way(self, sim, engine, rng):
        gains = rng.uniform(0.8, 1.2, (ROBOTS, 1)) * sim.scene.robot.actuators.stiffness
        stand(sim, delay=np.arange(ROBOTS)[:, None], stiffness=gains, force_b=rng.uniform(-10, 10, (ROBOTS, 3)))
        drive(sim, 6.0)
        sim.step()
        saved, file = snapshot(sim), io.BytesIO()
        state = sim.state_dict()

        def carry_on():
            drive(sim, -3.0)
            return run(sim, 0.2)

        first = carry_on()
        torch.save(state, file)
        restart(sim)
        sim.step()
        sim.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
        for name, values in vars(snapshot(sim)).items():
            close(values, getattr(saved, name), 0.0 if engine.exact else 1e-3, name=name)
        second = carry_on()
        for name in vars(first) if engine.exact else ("root_pos_w", "joint_pos"):
            close(getattr(second, name), getattr(first, name), 0.0 if engine.exact else 0.01, name=name)

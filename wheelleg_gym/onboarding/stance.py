"""Finding a pose to stand in: level, knees bent, within the limits, and balanced where there is one axle."""

from itertools import product

import numpy as np
from scipy.optimize import least_squares

from wheelleg_gym.onboarding.legs import Leg, find_legs, neutral_pose, usable_range
from wheelleg_gym.robot.assembly import default_pose
from wheelleg_gym.robot.config import RobotConfig
from wheelleg_gym.robot.geometry import transform
from wheelleg_gym.robot.mechanics import centre_of_mass, holding_torques, must_balance, scraping_links, wheel_centres
from wheelleg_gym.robot.model import RobotModel

_EXTENSIONS = (0.8, 0.88, 0.95)  # of a leg's length; straighter legs need less torque and clear the ground better
_TORQUE_SHARE = 0.5  # of a joint's effort limit that standing may take
_PLACEHOLDER_LOAD = 3.0  # a limit that standing exceeds by this factor is an exporter's default
_LEAN = 0.2  # rad: a robot on one axle leans this far to speed up
_REFINEMENTS = 6


def standing_pose(model: RobotModel, config: RobotConfig) -> np.ndarray:
    return default_pose(model, config) if config.default_joint_pos else find_stance(model)


def find_stance(model: RobotModel) -> np.ndarray:
    """The deepest crouch with no drawback, or else the one whose drawbacks matter least."""
    legs = find_legs(model)
    efforts = np.array([joint.effort for joint in model.joints])
    options = []
    for extension in _EXTENSIONS:
        pose = _stance(model, legs, extension)
        leans = (-_LEAN, _LEAN) if must_balance(model, pose) else ()
        loads = np.abs(holding_torques(model, pose)) / efforts
        drawbacks = (
            len(scraping_links(model, pose)),
            sum(len(scraping_links(model, pose, lean)) for lean in leans),
            max(loads[loads < _PLACEHOLDER_LOAD].max(initial=0.0) - _TORQUE_SHARE, 0.0),
        )
        if not any(drawbacks):
            return pose
        options.append((drawbacks, pose))
    return min(options, key=lambda option: option[0])[1]


def _stance(model: RobotModel, legs: list[Leg], extension: float) -> np.ndarray:
    pose = neutral_pose(model)
    hips = np.array([leg.hip for leg in legs])
    balancing = len(legs) <= 2 or np.ptp(hips[:, 0]) < legs[0].wheel.radius
    ground = max(leg.hip[2] - extension * leg.length - leg.wheel.radius for leg in legs)
    for leg in legs:
        # Knees point backwards on two wheels, and towards the middle on four.
        ahead = 1.0 if balancing else np.sign(leg.hip[0] - hips[:, 0].mean())
        pose = _best_branch(model, leg, pose, (leg.hip[0], ground), ahead)

    # Moving the legs moves the centre of mass, and limits may have stopped a leg short.
    for _ in range(_REFINEMENTS):
        centres, balance_x = wheel_centres(model, pose), centre_of_mass(model, pose)[0]
        ground = np.mean(centres[:, 2] - [leg.wheel.radius for leg in legs])
        balancing = must_balance(model, pose)
        for leg, centre in zip(legs, centres, strict=True):
            target = (balance_x if balancing else centre[0], ground)
            pose = _reach(model, leg, pose, target, (1.0, 0.1) if balancing else (0.1, 1.0))[0]
    return pose.round(3) + 0.0  # the sum turns -0.0 into 0.0


def _best_branch(
    model: RobotModel, leg: Leg, pose: np.ndarray, target: tuple[float, float], ahead: float
) -> np.ndarray:
    """Of the ways in which the leg reaches the target, the one that keeps clear of limits and bends as preferred."""
    lower, upper = usable_range(model)
    bending = leg.pitch_joints[-2:]

    def solve(offsets: tuple[float, ...]) -> tuple[float, np.ndarray]:
        seed = pose.copy()
        seed[bending] += offsets
        solved, miss = _reach(model, leg, seed.clip(lower, upper), target, (0.1, 1.0))
        room = np.minimum(solved - lower, upper - solved)[bending].min(initial=0.3)
        frames = _frames(model, leg, solved)
        preferred = ahead * (frames[-1, 0, 3] - frames[-2, 0, 3]) > 0
        return 10 * miss - room - 0.1 * preferred + 1e-3 * np.abs(solved).sum(), solved

    return min(map(solve, product((-2.0, -0.7, 0.7, 2.0), repeat=len(bending))), key=lambda each: each[0])[1]


def _reach(
    model: RobotModel, leg: Leg, start: np.ndarray, target: tuple[float, float], weights: tuple[float, float]
) -> tuple[np.ndarray, float]:
    """Move one leg so that its wheel stands upright on the point (x, z). Returns the pose and how far it misses."""
    if not leg.joints:
        return start, 0.0
    pose, neutral = start.copy(), neutral_pose(model)[leg.joints]
    size = leg.length + leg.wheel.radius

    def errors(angles: np.ndarray) -> np.ndarray:
        pose[leg.joints] = angles
        frame = _frames(model, leg, pose)[-1]
        contact = transform(frame, leg.wheel.centre)[[0, 2]] - (0.0, leg.wheel.radius)
        tilt = (frame[:3, :3] @ model.joints[leg.wheel.joint].axis)[[0, 2]]
        return np.concatenate([(contact - target) * weights / size, 10 * tilt, 1e-3 * (angles - neutral)])

    lower, upper = (bound[leg.joints] for bound in usable_range(model))
    result = least_squares(errors, start[leg.joints], bounds=(lower, upper), method="dogbox", xtol=1e-4, max_nfev=30)
    pose[leg.joints] = result.x
    return pose, float(np.linalg.norm(result.fun[:4]))


def _frames(model: RobotModel, leg: Leg, pose: np.ndarray) -> np.ndarray:
    return leg.chain.link_poses(pose[list(model.chains[leg.wheel.link][::-1])])

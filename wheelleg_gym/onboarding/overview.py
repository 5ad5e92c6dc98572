"""The text that `inspect` prints."""

from collections.abc import Iterator

import numpy as np

from wheelleg_gym.robot import mechanics
from wheelleg_gym.robot.model import RobotModel


def describe(model: RobotModel, pose: np.ndarray, dt: float, findings: list[str]) -> str:
    com = " ".join(f"{value:z.3f}" for value in mechanics.centre_of_mass(model, pose))
    centres, height = mechanics.wheel_centres(model, pose), mechanics.standing_height(model, pose)
    wheelbase, track = np.ptp(centres[:, :2], axis=0)
    tree_header = ["link", "kg", "colliders", "joint", "limits, rad", "N m", "rad/s", "standing", "damping below*"]
    wheel_rows = [
        [
            model.joints[wheel.joint].name,
            f"{wheel.radius:.4g}",
            f"{wheel.width:.4g}",
            " ".join(f"{value:+z.3f}" for value in centre),
            "forward" if wheel.forward > 0 else "backward",
        ]
        for wheel, centre in zip(model.wheels, centres, strict=True)
    ]
    damping_limits = 2 / (dt * np.diag(mechanics.joint_mobility(model, pose, np.zeros(len(pose)))))
    lines = [
        f"{model.name}: {mechanics.total_mass(model):.3f} kg, {len(model.joints)} joints, {len(model.wheels)} wheels",
        f"standing: base {height:.3f} m high, track {track:.3f} m, wheelbase {wheelbase:.3f} m, "
        f"centre of mass at {com}",
        "",
        *_table([tree_header, *_tree_rows(model, pose, damping_limits, 0)]),
        f"* N m s/rad: without armature, explicit damping above this diverges at a time step of {dt:g} s",
        "",
        *_table([["wheel", "radius, m", "width, m", "centre, m", "a positive URDF speed drives"], *wheel_rows]),
        "",
        *([f"check: {finding}" for finding in findings] or ["Nothing looks suspicious."]),
    ]
    return "\n".join(lines)


def _tree_rows(model: RobotModel, pose: np.ndarray, damping_limits: np.ndarray, index: int) -> Iterator[list[str]]:
    link = model.links[index]
    row = ["  " * len(model.chains[index]) + link.name, f"{link.mass:.3f}", str(len(link.shapes))]
    if index:
        joint = model.joints[index - 1]
        limits = f"{joint.lower:z.2f} to {joint.upper:z.2f}" if np.isfinite([joint.lower, joint.upper]).any() else "-"
        row += [
            joint.name,
            limits,
            *(f"{value:g}" if value < np.inf else "-" for value in (joint.effort, joint.velocity)),
        ]
        row += [f"{pose[index - 1]:z.3f}", f"{damping_limits[index - 1]:.3g}"]
    yield row
    for child, joint in enumerate(model.joints, start=1):
        if joint.parent == index:
            yield from _tree_rows(model, pose, damping_limits, child)


def _table(rows: list[list[str]]) -> list[str]:
    widths = [max(len(row[column]) for row in rows if column < len(row)) for column in range(len(rows[0]))]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]

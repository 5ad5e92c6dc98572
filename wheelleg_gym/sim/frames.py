"""Between the world frame and a body's. Quaternions are (x, y, z, w), with as many axes as the vectors they turn."""

import torch
from torch import Tensor

from wheelleg_gym.sim.protocol import RobotState


def to_world(quat: Tensor, vector_b: Tensor) -> Tensor:
    twice_cross = 2.0 * torch.linalg.cross(quat[..., :3], vector_b)
    return vector_b + quat[..., 3:] * twice_cross + torch.linalg.cross(quat[..., :3], twice_cross)


def to_body(quat: Tensor, vector_w: Tensor) -> Tensor:
    return to_world(torch.cat([-quat[..., :3], quat[..., 3:]], dim=-1), vector_w)


def yaw_of(quat: Tensor) -> Tensor:
    x, y, z, w = quat.unbind(1)
    return torch.atan2(torch.addcmul(w * z, x, y), torch.addcmul(w * w, x, x) - 0.5)


def quat_from_rpy(angles: Tensor) -> Tensor:
    """Rz(yaw) Ry(pitch) Rx(roll), for (N, 3) angles."""
    half = 0.5 * angles
    (cr, cp, cy), (sr, sp, sy) = half.cos().unbind(1), half.sin().unbind(1)
    cc, ss, sc, cs = cr * cp, sr * sp, sr * cp, cr * sp
    return torch.stack([sc * cy - cs * sy, cs * cy + sc * sy, cc * sy - ss * cy, cc * cy + ss * sy], dim=1)


def write_root(state: RobotState, pos_w: Tensor, quat_w: Tensor, com_lin_vel_w: Tensor, ang_vel_w: Tensor) -> None:
    """Set the base's pose, its velocities and the direction of gravity."""
    down_w = torch.zeros_like(pos_w)
    down_w[:, 2] = -1.0
    lin_vel_b, ang_vel_b, gravity_b = to_body(quat_w[None], torch.stack([com_lin_vel_w, ang_vel_w, down_w]))
    state.root_pos_w.copy_(pos_w)
    state.root_quat_w.copy_(quat_w)
    state.root_lin_vel_b.copy_(lin_vel_b)
    state.root_ang_vel_b.copy_(ang_vel_b)
    state.gravity_b.copy_(gravity_b)

"""The built-in terms by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from wheelleg_gym.task.terms import base_rewards, joint_rewards, observations, terminations, wheel_rewards


@dataclass(frozen=True)
class Entry:
    function: Callable[..., Tensor]
    presets: Mapping[str, Any] = field(default_factory=dict)  # replace the function's defaults


def _by_name(*functions: Callable[..., Tensor]) -> dict[str, Entry]:
    return {function.__name__: Entry(function) for function in functions}


REWARDS = _by_name(
    base_rewards.ang_vel_xy_l2,
    base_rewards.base_height_l2,
    base_rewards.body_lin_acc_l2,
    base_rewards.flat_orientation_l2,
    base_rewards.is_terminated,
    base_rewards.lin_vel_xy_yaw_command_l2,
    base_rewards.lin_vel_z_l2,
    base_rewards.pitch_l2,
    base_rewards.roll_l2,
    base_rewards.track_ang_vel_z_exp,
    base_rewards.track_lin_vel_xy_exp,
    base_rewards.upward,
    joint_rewards.action_mirror,
    joint_rewards.action_rate_l2,
    joint_rewards.action_sync,
    joint_rewards.applied_torque_limits,
    joint_rewards.joint_acc_l2,
    joint_rewards.joint_deviation_l1,
    joint_rewards.joint_mirror,
    joint_rewards.joint_pos_limits,
    joint_rewards.joint_pos_penalty,
    joint_rewards.joint_power,
    joint_rewards.joint_torques_l2,
    joint_rewards.joint_vel_l2,
    joint_rewards.joint_vel_limits,
    joint_rewards.knee_inward_fold_penalty,
    joint_rewards.stand_still,
    joint_rewards.stand_still_without_cmd,
    wheel_rewards.contact_forces,
    wheel_rewards.feet_air_time,
    wheel_rewards.feet_air_time_variance,
    wheel_rewards.feet_contact,
    wheel_rewards.feet_contact_without_cmd,
    wheel_rewards.feet_distance_y_exp,
    wheel_rewards.feet_gait,
    wheel_rewards.feet_height,
    wheel_rewards.feet_height_body,
    wheel_rewards.feet_slide,
    wheel_rewards.feet_stumble,
    wheel_rewards.track_diff_wheel_yaw_exp,
    wheel_rewards.undesired_contacts,
    wheel_rewards.wheel_vel_penalty,
) | {
    "joint_acc_wheel_l2": Entry(joint_rewards.joint_acc_l2, {"joints": "wheels"}),
    "joint_torques_wheel_l2": Entry(joint_rewards.joint_torques_l2, {"joints": "wheels"}),
    "joint_vel_wheel_l2": Entry(joint_rewards.joint_vel_l2, {"joints": "wheels"}),
    "knee_joint_pos_penalty": Entry(joint_rewards.joint_pos_penalty, {"joints": ".*knee.*"}),
    "hipx_joint_pos_penalty": Entry(joint_rewards.joint_pos_penalty, {"joints": ".*hip_?x.*"}),
    "hipy_joint_pos_penalty": Entry(joint_rewards.joint_pos_penalty, {"joints": ".*hip_?y.*"}),
}
REWARDS_OF_LINK_POSES = {"feet_distance_y_exp", "feet_height", "feet_height_body", "feet_slide"}

TERMINATIONS = _by_name(
    terminations.time_out,
    terminations.terrain_out_of_bounds,
    terminations.bad_orientation_2,
    terminations.illegal_contact,
)

OBSERVATIONS = _by_name(
    observations.base_lin_vel,
    observations.base_ang_vel,
    observations.projected_gravity,
    observations.velocity_commands,
    observations.joint_pos,
    observations.joint_vel,
    observations.actions,
    observations.height_scan,
)

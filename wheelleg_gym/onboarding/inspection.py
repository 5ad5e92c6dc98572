"""Inspecting a bare URDF, or the robot of a task."""

from wheelleg_gym.onboarding.findings import drive_findings, model_findings, stance_findings
from wheelleg_gym.onboarding.overview import describe
from wheelleg_gym.onboarding.stance import standing_pose
from wheelleg_gym.robot.assembly import assemble_robot, default_pose, joint_signs, signed_model
from wheelleg_gym.robot.config import RobotConfig
from wheelleg_gym.robot.urdf import load_model


def inspect_robot(config: RobotConfig, dt: float) -> str:
    """Angles and limits are shown in the URDF's own signs."""
    model = load_model(config)
    signs = joint_signs(model, config)
    pose = signs * (default_pose if config.actuators else standing_pose)(signed_model(model, signs), config)
    findings = model_findings(model) + stance_findings(model, pose)
    if config.actuators:
        findings += drive_findings(assemble_robot(model, config), dt)
    return describe(model, pose, dt, findings)

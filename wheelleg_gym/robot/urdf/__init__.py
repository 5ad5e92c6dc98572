"""Reading a URDF, as its vendor wrote it, into a `RobotModel`."""

from wheelleg_gym.robot.urdf.loader import load_model

__all__ = ["load_model"]

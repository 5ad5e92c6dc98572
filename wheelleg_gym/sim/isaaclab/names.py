"""Where things are on the stage.

Prims are named by their index in the `RobotModel`: USD forbids many names that URDF allows, and Isaac Lab reads
names as regular expressions.
"""

from wheelleg_gym.robot.model import RobotModel

GROUND_PATH = "/World/ground"
ROBOT_PATH = "{ENV_REGEX_NS}/Robot"


def link_names(model: RobotModel) -> list[str]:
    return [f"link_{index}" for index in range(len(model.links))]


def joint_names(model: RobotModel) -> list[str]:
    return [f"joint_{index}" for index in range(len(model.joints))]

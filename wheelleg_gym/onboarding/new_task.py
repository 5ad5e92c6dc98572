"""Writing a task file for a URDF."""

import io
import os
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from wheelleg_gym.config.validation import validate
from wheelleg_gym.errors import InputError
from wheelleg_gym.files import write_atomically
from wheelleg_gym.onboarding import proportions
from wheelleg_gym.onboarding.drives import size_actuators
from wheelleg_gym.onboarding.findings import drive_findings, model_findings, stance_findings
from wheelleg_gym.onboarding.physique import Physique
from wheelleg_gym.onboarding.stance import standing_pose
from wheelleg_gym.robot.assembly import assemble_robot, joint_signs, signed_model
from wheelleg_gym.robot.config import RobotConfig
from wheelleg_gym.robot.model import RobotModel
from wheelleg_gym.robot.urdf import load_model
from wheelleg_gym.sim.config import SimConfig

_COMMENTS = {
    "extends": "For other ground, change plane to smooth_warmup, smooth, rough or mixed.",
    "robot": "The actions follow the order of the actuator groups and their joints. Delays are in substeps. A URDF "
    "has no gains or armature, so these follow from the robot's weight and size: enter your motors' before you "
    "go to hardware, and check the result with `python -m wheelleg_gym inspect` on this file.",
    "commands": "In m/s and rad/s.",
    "observations": "The scan is the critic's; `history: 5` here would give the policy five frames.",
    "terminations": "An episode is cut short this many metres from the edge of the map.",
    "rewards": "The costs that depend on the robot's size. The other terms are in tasks/new_robot.",
    "randomization": "In kg, m, N, N m and m/s.",
}


@dataclass(frozen=True)
class NewTask:
    settings: dict[str, Any]
    summary: str
    findings: list[str]


def plan_task(given: RobotConfig, folder: Path) -> NewTask:
    """The settings for a file in `folder`. Whatever `given` sets is kept."""
    dt, notes = SimConfig().dt, list[str]()
    model = load_model(given)
    if spare := _spare_joints(model):
        given = given.model_copy(update={"locked_joints": (*given.locked_joints, *spare)})
        model = load_model(given)
        notes.append(f"these joints move no wheel, so robot.locked_joints holds them at zero: {', '.join(spare)}")
    signed = signed_model(model, joint_signs(model, given))
    physique = Physique.measure(signed, standing_pose(signed, given))

    section: dict[str, Any] = {"urdf": given.urdf}
    if model.base_rpy.any():
        section["base_rpy"] = model.base_rpy.tolist()
    section |= {
        "root_height": round(physique.height, 3),
        "default_joint_pos": {
            n: angle for n, angle in zip(model.joint_names, physique.pose.tolist(), strict=True) if angle
        },
        "actuators": {} if given.actuators else size_actuators(physique, dt, notes),
    }
    section |= given.model_dump(mode="json", exclude_defaults=True)
    robot = assemble_robot(model, validate(RobotConfig, section))
    settings = {
        "extends": ["tasks/new_robot", "terrains/plane"],
        "robot": section | {"urdf": _path_from(folder, given.urdf)},
        "commands": proportions.commands(physique, robot),
        "observations": proportions.observations(physique, robot),
        "terminations": proportions.terminations(physique),
        "rewards": proportions.rewards(physique, robot),
        "randomization": proportions.randomization(physique),
    }
    wheels, actions = len(model.wheels), robot.actuators.num_actions
    summary = f"{model.name}: {physique.mass:.3g} kg on {wheels} wheels, with {actions} actions."
    findings = model_findings(model) + notes + stance_findings(signed, physique.pose) + drive_findings(robot, dt)
    return NewTask(settings, summary, findings)


def write_task(task: NewTask, path: Path, overwrite: bool) -> None:
    if path.is_file() and not overwrite:
        raise InputError(f"{path} exists already; choose another name, or pass --force to replace it")
    document = _styled(task.settings)
    document.yaml_set_start_comment(_wrapped(task.summary))
    for key in task.settings:
        document.yaml_set_comment_before_after_key(key, before=f"\n{_wrapped(_COMMENTS[key])}")
    writer, text = YAML(), io.StringIO()
    writer.width = 1000  # one line for each list
    writer.dump(document, text)
    write_atomically(path, text.getvalue().encode())


def _spare_joints(model: RobotModel) -> list[str]:
    """Arms, rotors and the loose ends of linkages."""
    used = {joint for wheel in model.wheels for joint in model.chains[wheel.link]}
    return [name for index, name in enumerate(model.joint_names) if index not in used]


def _path_from(folder: Path, urdf: str) -> str:
    """Relative where the two are near, so that they can move together."""
    if "://" in urdf:
        return urdf
    path, folder = Path(urdf).expanduser().resolve(), folder.resolve()
    near = path.is_relative_to(folder.parent) and folder.parent != Path(folder.anchor)
    return Path(os.path.relpath(path, folder) if near or path.is_relative_to(folder) else path).as_posix()


def _wrapped(text: str) -> str:
    return textwrap.fill("".join(character if character.isprintable() else " " for character in text), 110)


def _styled(value: Any) -> Any:
    """Lists, and sections of one number, go on one line."""
    styled: Any
    if isinstance(value, dict):
        styled = CommentedMap({key: _styled(item) for key, item in value.items()})
        if len(value) != 1 or isinstance(next(iter(value.values())), dict):
            return styled
    elif isinstance(value, list):
        styled = CommentedSeq(value)
    else:
        return value
    styled.fa.set_flow_style()
    return styled

"""List the tasks, inspect a robot, write a task for one, or draw a task's map."""

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from wheelleg_gym.config.loader import Overrides, find_file, load_settings, parse_overrides, with_overrides
from wheelleg_gym.config.settings import Settings
from wheelleg_gym.errors import InputError, exit_on_input_error
from wheelleg_gym.registry import ALIASES, task_files
from wheelleg_gym.robot.config import RobotConfig
from wheelleg_gym.sim.config import SimConfig

if TYPE_CHECKING:
    from wheelleg_gym.task.config import TaskConfig

# Each command imports what it alone needs, because PyTorch, SciPy and Matplotlib take seconds.


class _RobotOnly(Settings):
    robot: RobotConfig


def main(argv: Sequence[str] | None = None) -> None:
    with exit_on_input_error():
        options, words = _make_parser().parse_known_args(argv)
        options.run(options, parse_overrides(words))


def _make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m wheelleg_gym", description=__doc__)
    commands = parser.add_subparsers(required=True, dest="command")

    def add(name: str, text: str, example: str = "") -> argparse.ArgumentParser:
        epilog = example and f"Settings may follow as KEY=VALUE, such as {example}"
        return commands.add_parser(name, help=text, description=text, epilog=epilog)

    add("list", "list the task ids").set_defaults(run=_list)

    inspect = add("inspect", "show a robot's tree, wheels and faults", "robot.wheels.radius=0.086")
    inspect.add_argument("urdf", metavar="URDF", help="a URDF; or a task id or YAML file, to check its gains too")
    inspect.set_defaults(run=_inspect)

    new = add("new", "write a task for a robot", "robot.wheels.radius=0.086 robot.default_joint_pos.left_knee=-1")
    new.add_argument("urdf", metavar="URDF")
    new.add_argument("--out", type=Path, required=True, metavar="TASK.yaml")
    new.add_argument("--force", action="store_true", help="replace the file if it exists")
    new.set_defaults(run=_new)

    terrain = add("terrain", "draw a task's map", "terrain.seed=3")
    terrain.add_argument("task", metavar="TASK", help="a task id or YAML file")
    terrain.add_argument("--out", type=Path, required=True, metavar="MAP.png")
    terrain.set_defaults(run=_terrain)
    return parser


def _list(options: argparse.Namespace, overrides: Overrides) -> None:
    if overrides:
        raise InputError("list takes no settings")
    width = max(map(len, task_files))
    for task_id, path in task_files.items():
        first_line = path.read_text("utf-8-sig").partition("\n")[0]
        about = first_line.removeprefix("#").strip() if first_line.startswith("#") else ""
        print(f"{task_id:{width}}  {f'Another id of {ALIASES[task_id]}.' if task_id in ALIASES else about}")


def _inspect(options: argparse.Namespace, overrides: Overrides) -> None:
    from wheelleg_gym.onboarding.inspection import inspect_robot

    if options.urdf.removeprefix("wheelleg_gym:") in task_files or options.urdf.endswith((".yaml", ".yml")):
        task = _task_config(options.urdf, overrides)
        print(inspect_robot(task.robot, task.sim.dt))
    else:
        print(inspect_robot(_robot_config(options.urdf, overrides), SimConfig().dt))


def _new(options: argparse.Namespace, overrides: Overrides) -> None:
    from wheelleg_gym.onboarding.new_task import plan_task, write_task

    if options.out.suffix not in (".yaml", ".yml"):
        raise InputError(f"--out {options.out}: a task file's name ends in .yaml")
    task = plan_task(_robot_config(options.urdf, overrides), options.out.parent)
    write_task(task, options.out, options.force)
    print(task.summary, *(f"check: {finding}" for finding in task.findings), sep="\n")
    print(f"Wrote {options.out}. Train it with: python -m ppo.train --task {shlex.quote(str(options.out))}")


def _terrain(options: argparse.Namespace, overrides: Overrides) -> None:
    from wheelleg_gym.terrain.generator import generate_terrain
    from wheelleg_gym.terrain.picture import draw_map

    terrain = generate_terrain(_task_config(options.task, overrides).terrain)
    draw_map(terrain, options.out, title=options.task if options.task in task_files else find_file(options.task).stem)
    print(f"Wrote {options.out}.")


def _robot_config(urdf: str, overrides: Overrides) -> RobotConfig:
    if others := [key for key in overrides if not key.startswith("robot.")]:
        raise InputError(f"only robot.* settings apply to a URDF; put {others[0]} in the task's file")
    return with_overrides(_RobotOnly(robot=RobotConfig(urdf=urdf)), overrides).robot


def _task_config(task: str, overrides: Overrides) -> "TaskConfig":
    from wheelleg_gym.task.config import TaskConfig

    return load_settings(TaskConfig, task, overrides)


if __name__ == "__main__":
    main()

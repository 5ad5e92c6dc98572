"""What the commands' parsers share. This imports nothing heavy, so `--help` answers at once."""

import argparse
from typing import Any, NoReturn

from wheelleg_gym.errors import InputError

CHECKPOINT_HELP = (
    "a checkpoint file, a run folder (its latest checkpoint), `pretrained` with --task, or pretrained:TASK"
)


class Parser(argparse.ArgumentParser):
    """Takes `--num_envs` and `--num-envs` alike, and reports a mistake in one line."""

    def add_argument(self, *names: str, **options: Any) -> argparse.Action:
        dashed = [name.replace("_", "-") for name in names if name.startswith("--") and "_" in name]
        return super().add_argument(*names, *dashed, **options)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1, not {text!r}")
    return int(text)


def add_policy_arguments(parser: Parser) -> None:
    """What `load_policy` takes beside the checkpoint."""
    parser.add_argument("--task", help="a task id or YAML file (default: the checkpoint's own task)")
    parser.add_argument(
        "--allow_module",
        action="append",
        default=[],
        metavar="MODULE",
        help="let the checkpoint's task import this module of custom terms; repeat it for several",
    )
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="such as rewards.roll_l2.weight=-1")

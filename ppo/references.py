"""Where runs and their files lie, and from what a user types to a checkpoint."""

import re
from pathlib import Path

from wheelleg_gym.errors import InputError

LOG_ROOT = Path("logs")
EXPORT_FOLDER = "exported"  # in a run folder
PRETRAINED = "pretrained"
PRETRAINED_FOLDER = Path(__file__).parent / "pretrained"


def checkpoint_path(run_folder: Path, iteration: int) -> Path:
    return run_folder / f"model_{iteration}.pt"


def latest_checkpoint(run_folder: Path) -> Path | None:
    """The one with the highest number."""
    numbered = {path: re.fullmatch(r"model_(\d+)\.pt", path.name) for path in run_folder.glob("model_*.pt")}
    return max(((int(match[1]), path) for path, match in numbered.items() if match), default=(0, None))[1]


def find_checkpoint(reference: str | Path, task_name: str | None = None) -> Path:
    """A file, a run folder's latest checkpoint, the task's packaged policy, or another's as `pretrained:TASK`."""
    word, _, other_task = str(reference).partition(":")
    if word == PRETRAINED:
        return _find_pretrained(other_task or task_name)
    path = Path(reference).expanduser()
    if path.is_file():
        return path
    if not path.is_dir():
        raise InputError(f"there is no checkpoint {path}; give a model_N.pt, a run folder or `pretrained`")
    if latest := latest_checkpoint(path):
        return latest
    raise InputError(f"{path} holds no model_N.pt; give the folder of one run")


def _find_pretrained(task_name: str | None) -> Path:
    packaged = {path.stem: path for path in sorted(PRETRAINED_FOLDER.glob("*.pt"))}
    if task_name not in packaged:
        cause = f"{task_name} has no pretrained policy" if task_name else "`pretrained` needs a task"
        raise InputError(f"{cause}; give --checkpoint {PRETRAINED}:TASK with one of {', '.join(packaged)}")
    return packaged[task_name]

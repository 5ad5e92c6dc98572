"""Turn a run into its task's packaged `pretrained` policy."""

from collections.abc import Sequence
from pathlib import Path

from ppo.arguments import Parser
from ppo.checkpoint import read_checkpoint
from ppo.references import PRETRAINED_FOLDER, find_checkpoint
from wheelleg_gym.errors import InputError, exit_on_input_error
from wheelleg_gym.files import write_atomically


def main(argv: Sequence[str] | None = None) -> None:
    parser = Parser(prog="python scripts/make_pretrained.py", description=__doc__)
    parser.add_argument("run", help="a run folder or one of its checkpoints")
    parser.add_argument("--out", type=Path, default=PRETRAINED_FOLDER, help="the folder for TASK.pt")
    with exit_on_input_error():
        options = parser.parse_args(argv)
        checkpoint = read_checkpoint(find_checkpoint(options.run))
        if checkpoint.task is None:
            raise InputError(f"{options.run} names no task; resume it with ppo.train --task, and give that run")
        path = options.out / f"{checkpoint.task['name']}.pt"
        write_atomically(path, checkpoint.compact().to_bytes())
    print(f"Wrote {path} ({path.stat().st_size / 1e6:.2f} MB), made by:", *checkpoint.commands, sep="\n  ")


if __name__ == "__main__":
    main()

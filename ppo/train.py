"""Train a policy with PPO."""

import atexit
import gc
import importlib
import shlex
import signal
import sys
import time
import warnings
from collections.abc import Sequence
from pathlib import Path

from ppo.arguments import CHECKPOINT_HELP, Parser, add_policy_arguments, positive_int
from ppo.faults import TrainingStopped
from wheelleg_gym.errors import exit_on_input_error


def make_parser() -> Parser:
    parser = Parser(prog="python -m ppo.train", description=__doc__)
    add_policy_arguments(parser)
    add = parser.add_argument
    add("--agent", help="published, normalized, quick, fast, biped or a file (default: the checkpoint's or the task's)")
    add("--backend", help="builtin, mujoco or isaaclab (default: the checkpoint's, else builtin)")
    add("--device", help="cpu, cuda or cuda:N (default: CUDA where there is one)")
    add("--num_envs", type=positive_int, metavar="N", help="robots, on each rank")
    add("--max_iterations", type=positive_int, metavar="K", help="iterations of this call")
    add("--seed", type=int)
    add("--log_dir", type=_path, metavar="RUN", help="the run folder (default: logs/TASK/DATE_TIME)")
    add("--resume", action="store_true", help="continue --log_dir, or else the task's latest run under logs/")
    add("--load_run", type=_path, metavar="RUN", help="start from this run: its path, or its name under logs/")
    add("--checkpoint", help=f"start from {CHECKPOINT_HELP}; with --load_run, a file in that run")
    add("--skip_evaluation", action="store_true", help="end at the last checkpoint: no evaluation, report or export")
    add("--headless", action="store_true", help="accepted as in Isaac Lab; training never opens a window")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    launched = time.perf_counter()
    words = list(sys.argv[1:] if argv is None else argv)
    with exit_on_input_error():
        options = make_parser().parse_intermixed_args(words)
        try:
            _import_libraries()
            from ppo.training.run import run_training

            run_training(options, shlex.join(["python", "-m", "ppo.train", *words]), launched)
        except TrainingStopped as error:
            print(f"error: training stopped: {error}", file=sys.stderr)
            raise SystemExit(1) from None
        except KeyboardInterrupt:  # before the first iteration or after the last checkpoint
            raise SystemExit(128 + signal.SIGINT) from None


def _import_libraries() -> None:
    """Seconds of imports, which --help and a wrong flag need not wait for."""
    if "torchrl" in sys.modules:
        return
    gc.disable()  # modules are never garbage, and searching them again and again is a sixth of the wait
    try:
        # TorchRL overrides any filter to ask for a newer PyTorch than Isaac Lab allows, so its notice is dropped.
        with warnings.catch_warnings(record=True):
            importlib.import_module("torchrl")
        importlib.import_module("ppo.training.run")
        gc.freeze()
        atexit.register(gc.unfreeze)  # or Triton reports its frozen objects as leaks
    finally:
        gc.enable()


def _path(text: str) -> Path:
    return Path(text).expanduser()


if __name__ == "__main__":
    main()

"""Write a policy as ONNX and TorchScript, with its control contract, and check both against the trainer's actor."""

from collections.abc import Sequence
from pathlib import Path

from ppo.arguments import CHECKPOINT_HELP, Parser, add_policy_arguments
from ppo.references import EXPORT_FOLDER
from wheelleg_gym.errors import InputError, exit_on_input_error
from wheelleg_gym.files import check_writable


def make_parser() -> Parser:
    parser = Parser(prog="python -m ppo.export", description=__doc__)
    parser.add_argument("--checkpoint", required=True, help=CHECKPOINT_HELP)
    add_policy_arguments(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help=f"default: {EXPORT_FOLDER}/ in the run, or else here")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    with exit_on_input_error():
        options = make_parser().parse_intermixed_args(argv)

        from ppo.deployment.exporting import FILES, export_policy
        from ppo.policy import load_policy
        from wheelleg_gym.config.loader import parse_overrides

        policy = load_policy(options.checkpoint, options.task, parse_overrides(options.overrides), options.allow_module)
        folder = options.out or (policy.run_folder or Path()) / EXPORT_FOLDER
        for path in (folder / name for name in FILES):
            check_writable(path)
            if path.exists() and path.samefile(policy.path):
                raise InputError(f"the export would overwrite the checkpoint {path}; choose another --out")
        print(export_policy(policy, folder))


if __name__ == "__main__":
    main()

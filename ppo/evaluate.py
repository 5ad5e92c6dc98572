"""Score checkpoints, and check that they carry over from one simulator to others."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ppo.arguments import CHECKPOINT_HELP, Parser, add_policy_arguments, positive_int
from ppo.report.verdict import Limits, find_failures
from wheelleg_gym.errors import InputError, exit_on_input_error
from wheelleg_gym.files import check_writable, write_atomically

if TYPE_CHECKING:
    from ppo.evaluation import Evaluation
    from ppo.policy import Policy


def make_parser() -> Parser:
    parser = Parser(prog="python -m ppo.evaluate", description=__doc__)
    add = parser.add_argument
    add("--checkpoint", action="extend", nargs="+", required=True, help=f"{CHECKPOINT_HELP}; give several to compare")
    add_policy_arguments(parser)
    add("--backend", action="extend", nargs="+", help="builtin (default), mujoco, isaaclab; the first is the yardstick")
    add("--episodes", type=positive_int, metavar="N", help="default: 4096 on builtin alone, else 200")
    add("--device", help="cpu, cuda or cuda:N (default: CUDA where there is one)")
    add("--json", type=Path, metavar="FILE", help="write the scores here")
    add("--report", type=Path, metavar="FILE", help="write a self-contained HTML page with curves and traces here")
    add(
        "--perturb",
        action="extend",
        nargs="+",
        default=[],
        metavar="KEY=VALUE",
        help="overrides for every simulator but the first",
    )
    add(
        "--max_fall_increase",
        type=float,
        default=Limits.fall_increase,
        metavar="X",
        help="how far fall_rate may rise over the first simulator's (default: %(default)s)",
    )
    add(
        "--max_error_ratio",
        type=float,
        default=Limits.error_ratio,
        metavar="X",
        help="how many times the first simulator's a tracking error may be (default: %(default)s)",
    )
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    with exit_on_input_error():
        options = _parse(argv)
        policies, results = _evaluate_all(options)
        failures = find_failures(results, Limits(options.max_fall_increase, options.max_error_ratio))

        from ppo.report.scores import format_json, format_table

        print(format_table(results))
        if options.json:
            write_atomically(options.json, format_json(results).encode())
        if options.report:
            from ppo.report.page import write_report

            write_report(options.report, policies, results, failures)
    if failures:
        print(*failures, sep="\n", file=sys.stderr)
        raise SystemExit(1)
    if len(options.backend) > 1:
        print(f"Carries over from {options.backend[0]} to {', '.join(_labels(options.backend)[1:])}.")


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    options = make_parser().parse_intermixed_args(argv)
    options.backend = options.backend or ["builtin"]
    for words in (options.checkpoint, options.backend):  # a flag with several values also takes overrides after it
        for word in [word for word in words[1:] if "=" in word and not Path(word).exists()]:
            words.remove(word)
            options.overrides.append(word)
    if options.perturb and len(options.backend) < 2:
        raise InputError("--perturb changes the simulators after the first; name two, as in --backend builtin builtin")
    if not (options.max_fall_increase >= 0 and options.max_error_ratio >= 1):
        raise InputError("--max_fall_increase must be at least 0, and --max_error_ratio at least 1")
    for path in filter(None, (options.json, options.report)):
        check_writable(path)
    return options


def _evaluate_all(options: argparse.Namespace) -> tuple[list["Policy"], list["Evaluation"]]:
    """Every checkpoint in every simulator. All are loaded before the first one runs."""
    from ppo.evaluation import default_episodes, evaluate
    from ppo.policy import load_policy
    from wheelleg_gym.build import check_backend
    from wheelleg_gym.config.loader import parse_overrides

    for backend in options.backend:
        check_backend(backend)
    episodes = options.episodes or min(map(default_episodes, options.backend))
    runs = []
    for reference, name in zip(options.checkpoint, _labels(options.checkpoint), strict=True):
        policy = load_policy(reference, options.task, parse_overrides(options.overrides), options.allow_module)
        policy = replace(policy, name=name)
        perturbed = replace(policy, spec=policy.spec.with_overrides(parse_overrides(options.perturb)))
        for index, (backend, label) in enumerate(zip(options.backend, _labels(options.backend), strict=True)):
            runs.append((perturbed if index else policy, backend, label))
    return [policy for policy, _, _ in runs], [
        replace(evaluate(policy, backend, episodes, options.device), simulator=label) for policy, backend, label in runs
    ]


def _labels(names: list[str]) -> list[str]:
    """The names, with repeats numbered."""
    return [f"{name}#{n + 1}" if (n := names[:index].count(name)) else name for index, name in enumerate(names)]


if __name__ == "__main__":
    main()

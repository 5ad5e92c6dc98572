"""Time the simulator, its interfaces and the trainer, and their peers on the same robot and hills."""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from benchmarks.cases import CASES, choose_cases, run_in_fresh_process
from benchmarks.results import Result, format_report, read_results, write_results
from benchmarks.trial import Trial

from ppo.arguments import Parser, positive_int
from wheelleg_gym.config.loader import parse_overrides
from wheelleg_gym.errors import InputError, exit_on_input_error
from wheelleg_gym.files import check_writable


def make_parser() -> Parser:
    listing = "\n".join(f"  {name:23}{case.summary}" for name, case in CASES.items())
    parser = Parser(
        prog="python scripts/benchmark.py",
        description=__doc__,
        epilog=f"cases (a name without its colon takes every variant):\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("words", nargs="*", metavar="CASE", help="cases, and any task overrides such as terrain.rows=2")
    add("--task", nargs="+", default=["Solenopsis-Smooth-v0"], help="ids or YAML files (default: %(default)s)")
    add("--num_envs", nargs="+", type=positive_int, default=[4096], metavar="N", help="default: %(default)s")
    add("--device", help="cpu, cuda or cuda:N (default: CUDA where there is one)")
    add("--steps", type=positive_int, default=25, help="control steps in a timed stretch (default: %(default)s)")
    add("--seconds", type=float, default=1.0, help="repeat the stretch for this long (default: %(default)s)")
    add("--json", type=Path, metavar="FILE", help="write the results here, after every case")
    add("--include", nargs="+", type=Path, default=[], metavar="FILE", help="add --json files to the table")
    add("--jobs", type=positive_int, default=1, help="cases that start up at once; one is timed at a time")
    add("--lock", type=Path, metavar="FILE", help="held while timing, so that several benchmarks take turns")
    return parser


def plan_trials(options: argparse.Namespace, lock: Path) -> list[Trial]:
    overrides = parse_overrides([word for word in options.words if "=" in word])
    return [
        Trial(name, task, num_envs, options.device, overrides, options.steps, options.seconds, lock)
        for name in choose_cases([word for word in options.words if "=" not in word])
        for task in (options.task if CASES[name].per_task else [""])
        for num_envs in (options.num_envs if CASES[name].per_batch else [0])
    ]


def main(argv: Sequence[str] | None = None) -> list[Result]:
    with exit_on_input_error(), tempfile.TemporaryDirectory() as scratch:
        options = make_parser().parse_intermixed_args(argv)
        if not 0 <= options.seconds <= 3600:
            raise InputError(f"--seconds must be from 0 to 3600, not {options.seconds}")
        trials = plan_trials(options, options.lock or Path(scratch) / "lock")
        results = [result for path in options.include for result in read_results(path)]
        if not trials and not results:
            raise InputError(f"name at least one case: {', '.join(CASES)}")
        for path in filter(None, (options.json, options.lock)):
            check_writable(path)

        pool = ThreadPoolExecutor(options.jobs)
        try:
            futures = [pool.submit(run_in_fresh_process, trial) for trial in trials]
            for future in as_completed(futures):
                print(future.result(), file=sys.stderr, flush=True)
                if options.json:
                    write_results(options.json, results + [other.result() for other in futures if other.done()])
        finally:
            pool.shutdown(cancel_futures=True)
        results += [future.result() for future in futures]
        if options.json:
            write_results(options.json, results)
    print(format_report(results))
    return results


if __name__ == "__main__":
    sys.exit(any(result.error for result in main()))

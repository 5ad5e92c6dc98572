"""Results as a table, as ratios to the peers, and as JSON."""

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ConfigDict, TypeAdapter, ValidationError

from benchmarks.trial import Figures
from wheelleg_gym.errors import InputError
from wheelleg_gym.files import write_atomically

TOGETHER = "mujoco-warp + rsl-rl, at best"
RATIOS = {
    "physics": ("mujoco", "isaaclab"),  # prefixes of the peers' names
    "vec-torch": ("mujoco", "isaaclab"),
    "train": ("rsl-rl", TOGETHER),
}


@dataclass(frozen=True)
class Result:
    """`steps_per_second` counts one control step of one robot, which is also one training sample."""

    case: str
    task: str
    num_envs: int  # 0 where the case has no batch
    figures: Figures = field(default_factory=dict)
    hardware: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    error: str = ""

    def __str__(self) -> str:
        return "  ".join(filter(None, _cells(self, [])))


_RESULTS = TypeAdapter(list[Result], config=ConfigDict(ser_json_inf_nan="constants"))  # a peer may diverge


def write_results(path: Path, results: list[Result]) -> None:
    write_atomically(path, _RESULTS.dump_json(results, indent=2))


def read_results(path: Path) -> list[Result]:
    try:
        return _RESULTS.validate_json(path.read_bytes())
    except (OSError, ValidationError):
        raise InputError(f"cannot read results from {path}; give a file that --json wrote") from None


def format_report(results: list[Result]) -> str:
    sections = []
    for hardware in dict.fromkeys(result.hardware for result in results):
        own = [result for result in results if result.hardware == hardware]
        versions = {name: number for result in own for name, number in result.versions.items()}
        sections.append("; ".join([hardware or "Not measured", *map(" ".join, versions.items())]))
        header = ["case", "task", "robots", "steps/s", "seconds", "MiB", "KiB/robot", "notes"]
        sections.append(_table([header, *(_cells(result, own) for result in own)], "<<>>>>><"))
        if rows := [[name, task, f"{count:,}", f"{ratio:.2f}"] for name, task, count, ratio in ratios(own)]:
            sections.append(_table([["ratio", "task", "robots", "times"], *rows], "<<>>"))
    return "\n\n".join(sections)


def ratios(results: list[Result]) -> list[tuple[str, str, int, float]]:
    """Our speeds over the peers', wherever both ran the same task with as many robots."""
    batches: dict[tuple[str, int], dict[str, float]] = {}
    for result in results:
        if speed := result.figures.get("steps_per_second"):
            batches.setdefault((result.task, result.num_envs), {})[result.case] = speed
    found = []
    for (task, count), speeds in batches.items():
        best = [
            max((speed for case, speed in speeds.items() if case.startswith(peer)), default=0.0)
            for peer in ("mujoco-warp", "rsl-rl")
        ]
        if all(best):  # they take turns on the device, and this leaves out the task between them
            speeds[TOGETHER] = 1 / sum(1 / speed for speed in best)
        found += [
            (f"{ours} / {peer}", task, count, speeds[ours] / speeds[peer])
            for ours, peers in RATIOS.items()
            for peer in speeds
            if ours in speeds and peer.startswith(peers) and (peer != TOGETHER or TOGETHER in peers)
        ]
    return found


def bytes_per_robot(result: Result, others: list[Result]) -> float:
    """What each robot adds to the next smaller batch of the same case. With no such batch, fixed costs count too."""
    smaller = [
        (other.num_envs, other.figures["bytes"])
        for other in others
        if (other.case, other.task) == (result.case, result.task)
        and other.num_envs < result.num_envs
        and "bytes" in other.figures
    ]
    count, held = max(smaller, default=(0, 0.0))
    return (result.figures["bytes"] - held) / (result.num_envs - count)


def _cells(result: Result, others: list[Result]) -> list[str]:
    figures = dict(result.figures)
    speed, seconds, memory = (figures.pop(name, None) for name in ("steps_per_second", "seconds", "bytes"))
    return [
        result.case,
        result.task,
        f"{result.num_envs:,}" if result.num_envs else "",
        "" if speed is None else f"{speed:,.0f}",
        "" if seconds is None else f"{seconds:.2f}",
        "" if memory is None else f"{memory / 2**20:,.0f}",
        "" if memory is None else f"{bytes_per_robot(result, others) / 1024:,.1f}",
        result.error or ", ".join(f"{name} {value:.3g}" for name, value in figures.items()),
    ]


def _table(rows: list[list[str]], alignment: str) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip(alignment, widths, strict=True))
    return "\n".join(layout.format(*row).rstrip() for row in rows)

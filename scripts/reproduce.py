"""Run the published chain, Rough to SmoothWarmup to Smooth, and print our training averages beside the published."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from ppo.arguments import Parser, positive_int
from ppo.checkpoint import read_checkpoint
from ppo.references import find_checkpoint
from ppo.report.curves import read_curves
from wheelleg_gym.errors import InputError, exit_on_input_error

LEAST_GAIN = 0.01  # of the mean return, for a chunk of Rough to count as improving
AVERAGED_POINTS = 8  # of the 200 on a learning curve
NOTABLE_RATIO = 2.0

# The end of the published Smooth run.
PUBLISHED_REWARDS = {
    "lin_vel_z_l2": -0.1122,
    "ang_vel_xy_l2": -0.0815,
    "roll_l2": -0.0043,
    "pitch_l2": -0.0049,
    "base_height_l2": -0.0208,
    "upward": 0.2872,
    "track_lin_vel_xy_exp": 1.6189,
    "track_ang_vel_z_exp": 1.0915,
    "track_diff_wheel_yaw_exp": 0.5449,
    "lin_vel_xy_yaw_command_l2": -0.0012,
    "joint_torques_l2": -0.0356,
    "joint_acc_l2": -0.1570,
    "joint_acc_wheel_l2": -0.0413,
    "joint_pos_limits": 0.0,
    "joint_power": -0.0014,
    "knee_joint_pos_penalty": -0.0751,
    "knee_inward_fold_penalty": -0.0002,
    "action_rate_l2": -0.1226,
    "stand_still": -0.0495,
    "undesired_contacts": -0.0002,
    "contact_forces": -0.0166,
    "feet_contact_without_cmd": 0.0069,
}
PUBLISHED = {f"Episode_Reward/{name}": value for name, value in PUBLISHED_REWARDS.items()} | {
    "Train/mean_reward": 55.95,
    "Train/mean_episode_length": 886.40,
    "Curriculum/terrain_levels": 5.96,
    "Metrics/base_velocity/error_vel_xy": 0.3823,
    "Metrics/base_velocity/error_vel_yaw": 0.4167,
    "Episode_Termination/time_out": 0.8010,
    "Episode_Termination/terrain_out_of_bounds": 0.1889,
    "Episode_Termination/bad_orientation_2": 0.0104,
    "Policy/mean_noise_std": 0.68,
}


def train(task: str, folder: Path, iterations: int, *words: str) -> None:
    command = ["--task", task, "--log_dir", str(folder), "--max_iterations", str(iterations), *words]
    if status := subprocess.call([sys.executable, "-m", "ppo.train", *command]):
        raise SystemExit(status)


def train_rough(folder: Path, chunk: int, most_chunks: int, words: Sequence[str]) -> None:
    """In resumed chunks, until one no longer improves the evaluation."""
    best = None
    for _ in range(most_chunks):
        train("Solenopsis-Rough-v0", folder, chunk, *([] if best is None else ["--resume"]), *words)
        (scores,) = json.loads((folder / "evaluation.json").read_text("utf-8")).values()
        if best is not None and scores["mean_return"] < best + LEAST_GAIN * abs(best):
            return
        best = scores["mean_return"]


def comparison(folder: Path) -> str:
    curves = read_curves(folder, read_checkpoint(find_checkpoint(str(folder))).iteration)
    lines = [f"{'':48}{'ours':>11}{'published':>11}{'ratio':>8}"]
    for tag, published in PUBLISHED.items():
        if tag not in curves:
            raise InputError(f"{folder} has no log of {tag}; train for long enough that episodes end")
        ours = curves[tag][1, -AVERAGED_POINTS:].mean()
        line = f"{tag:48}{ours:11.4f}{published:11.4f}"
        if published:
            ratio = ours / published
            line += f"{ratio:8.2f}" + ("" if 1 / NOTABLE_RATIO <= ratio <= NOTABLE_RATIO else " *")
        lines.append(line)
    return "\n".join([*lines, f"* differs by more than {NOTABLE_RATIO:g} times"])


def main(argv: Sequence[str] | None = None) -> None:
    parser = Parser(prog="python scripts/reproduce.py", description=__doc__)
    add = parser.add_argument
    add("--log_dir", type=Path, default=Path("logs/reproduce"), help="gets a run folder for each stage")
    add("--rough", metavar="CHECKPOINT", help="start from this Rough policy instead of training one")
    add("--chunk", type=positive_int, default=500, help="iterations of Rough between evaluations")
    add("--most_chunks", type=positive_int, default=40)
    add("--warmup_iterations", type=positive_int, default=50)
    add("--smooth_iterations", type=positive_int, default=2500)
    add("overrides", nargs="*", metavar="KEY=VALUE", help="for every stage")
    with exit_on_input_error():
        options = parser.parse_intermixed_args(argv)
        rough, warmup, smooth = (options.log_dir / stage for stage in ("rough", "warmup", "smooth"))
        if options.rough is None:
            train_rough(rough, options.chunk, options.most_chunks, options.overrides)
        start = ["--checkpoint", str(find_checkpoint(options.rough or str(rough), "Solenopsis-Rough-v0"))]
        words = ["--resume", *options.overrides]
        train("Solenopsis-SmoothWarmup-v0", warmup, options.warmup_iterations, *start, "--skip_evaluation", *words)
        train("Solenopsis-Smooth-v0", smooth, options.smooth_iterations, "--load_run", str(warmup), *words)
        print(comparison(smooth))


if __name__ == "__main__":
    main()

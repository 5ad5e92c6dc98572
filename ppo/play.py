"""Watch and steer a policy in the browser, or record it as a video."""

import argparse
import re
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from ppo.arguments import CHECKPOINT_HELP, Parser, add_policy_arguments, positive_int
from wheelleg_gym.errors import InputError, exit_on_input_error
from wheelleg_gym.files import check_writable

VIEWER_ROBOTS, VIDEO_ROBOTS = 3, 1
VIDEO_SECONDS = 8.0
MOST_SECONDS = {".mp4": 3600, ".gif": 60}  # a GIF's frames all wait in memory for their palette
LEAST_PIXELS, MOST_PIXELS = 16, 4096


def make_parser() -> Parser:
    parser = Parser(prog="python -m ppo.play", description=__doc__)
    add = parser.add_argument
    add("--checkpoint", required=True, help=CHECKPOINT_HELP)
    add_policy_arguments(parser)
    add("--num_envs", type=positive_int, metavar="N", help=f"default: {VIEWER_ROBOTS}; in a video, {VIDEO_ROBOTS}")
    add("--backend", default="builtin", help="builtin (default), mujoco or isaaclab")
    add("--device", help="cpu, cuda or cuda:N (default: CUDA where there is one)")
    add("--seed", type=int, default=0, help="of the robots' randomisation and commands (default: %(default)s)")
    add("--ground", metavar="KIND", help="the kind of ground to start on (default: the task's first)")
    add("--level", type=int, metavar="N", help="from 0 (default: the middle one)")
    add("--vx", type=float, metavar="M/S", help="hold this speed (default: the task's random commands)")
    add("--yaw_rate", type=float, metavar="RAD/S", help="hold this rate of turn")
    add("--seconds", type=float, metavar="S", help=f"default: until Ctrl-C; in a video, {VIDEO_SECONDS:g}")
    add("--port", type=int, default=8080, help="on 127.0.0.1; the next free one if taken (default: %(default)s)")
    add("--video", type=Path, metavar="FILE", help="write an .mp4 or a .gif instead; needs no display")
    add("--size", type=_size, default="640x360", metavar="WxH", help="of the video (default: %(default)s)")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    with exit_on_input_error():
        options = _parse(argv)

        from ppo.policy import load_policy
        from ppo.viewer.placement import for_show
        from ppo.viewer.player import Player
        from wheelleg_gym.build import make_task
        from wheelleg_gym.config.loader import parse_overrides

        overrides = parse_overrides(options.overrides)
        policy = load_policy(options.checkpoint, options.task, overrides, options.allow_module)
        robots = options.num_envs or (VIDEO_ROBOTS if options.video else VIEWER_ROBOTS)
        spec = for_show(policy.spec, robots, overrides)
        command = {name: value for name in ("vx", "yaw_rate") if (value := getattr(options, name)) is not None}
        task = make_task(spec, robots, options.backend, options.device, options.seed, evaluation=True)
        with closing(task.sim):
            player = Player(policy, task, options.ground, options.level, command)
            if options.video:
                player.record(options.video, options.seconds or VIDEO_SECONDS, options.size)
                print(f"Wrote {options.video}")
            else:
                with suppress(KeyboardInterrupt):
                    player.watch(options.port, options.seconds)


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    options = make_parser().parse_intermixed_args(argv)
    if options.seconds is not None and not options.seconds > 0:
        raise InputError(f"--seconds must be above 0, not {options.seconds:g}")
    if not 0 < options.port < 2**16:
        raise InputError(f"--port must be from 1 to 65535, not {options.port}")
    if options.video:
        suffix = options.video.suffix.lower()
        if suffix not in MOST_SECONDS:
            raise InputError(f"cannot tell the video's format from {options.video}; end its name in .mp4 or .gif")
        if (options.seconds or 0) > MOST_SECONDS[suffix]:
            raise InputError(f"a {suffix} lasts at most {MOST_SECONDS[suffix]} s; lower --seconds")
        check_writable(options.video)
    return options


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,4})x(\d{1,4})", text)
    if not match or any(int(side) % 2 or not LEAST_PIXELS <= int(side) <= MOST_PIXELS for side in match.groups()):
        raise argparse.ArgumentTypeError(
            f"must be two even numbers from {LEAST_PIXELS} to {MOST_PIXELS}, such as 1280x720, not {text!r}"
        )
    return int(match[1]), int(match[2])


if __name__ == "__main__":
    main()

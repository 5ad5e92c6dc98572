"""Encoding frames as an MP4 or a GIF."""

import subprocess
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from wheelleg_gym.errors import InputError
from wheelleg_gym.files import write_atomically

FRAME_RATE = 25  # a GIF counts in hundredths of a second
ENCODINGS = {
    ".mp4": ["-c:v", "libx264", "-crf", "20", "-pix_fmt", "yuv420p", "-movflags", "+faststart"],
    ".gif": ["-vf", "split[a][b];[a]palettegen[p];[b][p]paletteuse"],
}


def write_video(path: Path, frames: Iterable[np.ndarray], size: tuple[int, int]) -> None:
    """FFmpeg never sees the user's file name, which it might take for an option or an address."""
    suffix = path.suffix.lower()
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "{}x{}".format(*size), "-r", str(FRAME_RATE), "-i", "-"]
    with tempfile.TemporaryDirectory() as folder:
        encoded = Path(folder) / f"video{suffix}"
        command = [imageio_ffmpeg.get_ffmpeg_exe(), "-loglevel", "fatal", *source, *ENCODINGS[suffix], str(encoded)]
        ffmpeg = subprocess.Popen(command, stdin=subprocess.PIPE)
        with suppress(BrokenPipeError), ffmpeg:  # its exit status tells
            assert ffmpeg.stdin
            for frame in frames:
                ffmpeg.stdin.write(frame.tobytes())
        if ffmpeg.wait():
            raise InputError(f"FFmpeg could not encode {path}; check for free space in {tempfile.gettempdir()}")
        write_atomically(path, encoded.read_bytes())

"""The viewer in a real browser, and videos."""

import json
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import partial

import imageio_ffmpeg
import numpy as np
import psutil
import pytest
from PIL import Image
from support.browser import HOSTILE, find_chromium, free_port, open_page
from support.docs import code_blocks, commands
from support.training import SMOOTH

from ppo import evaluate, play
from ppo.references import find_checkpoint

PAGE = "docs/viewer.md"
SMALL_MAP = ["terrain.rows=1", "terrain.columns=1"]
# The number beside "actual" in the speed plot's caption lies between two bounds.
SPEED_WITHIN = """([low, high]) => {
    const speed = parseFloat(/Speed \\(m\\/s\\)\\s+commanded \\S+\\s+actual (\\S+)/.exec(document.body.innerText)?.[1]);
    return low < speed && speed < high;
}"""


def run_play(*words):
    play.main(["--device", "cpu", *map(str, words)])


@contextmanager
def serving(*words):
    command = [sys.executable, "-m", "ppo.play", "--device", "cpu", "--port", str(free_port()), *words]
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job inherits ignoring it
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=hear_ctrl_c) as process:
        try:
            yield process, next(line for line in process.stdout if line.startswith("Watch at")).split()[-1]
        finally:
            process.kill()


def test_a_browser_drives_the_robots():
    find_chromium()
    shutil.copy(find_checkpoint("pretrained", SMOOTH), HOSTILE)
    kinds = json.dumps([{"type": "flat"}, {"type": "flat", "name": HOSTILE}], ensure_ascii=False)
    ground = ["terrain.rows=2", "terrain.columns=2", "terrain.border=100", f"terrain.kinds={kinds}"]
    with (
        serving("--checkpoint", HOSTILE, "--num_envs", "2", "--vx", "0", *ground) as (process, url),
        open_page(f"{url}/?fixedDpr=0.2") as (page, addresses),  # few pixels: the CPU draws them
    ):

        def wait_for_speed(low, high):
            page.wait_for_function(SPEED_WITHIN, arg=[low, high], polling=100)

        listening = [entry.laddr.ip for entry in psutil.Process(process.pid).net_connections() if not entry.raddr]
        assert listening == ["127.0.0.1"]
        wait_for_speed(-0.1, 0.1)

        slider = page.get_by_role("slider").first
        slider.press("End")
        wait_for_speed(1.7, 2.3)
        slider.press("Home")
        wait_for_speed(-2.3, -1.7)
        slider.blur()
        page.keyboard.press("o")
        wait_for_speed(-0.1, 0.1)
        page.keyboard.press("i")
        page.get_by_text("commanded +0.25").wait_for()

        assert page.get_by_text(f"{SMOOTH}: {HOSTILE}", exact=True).count() == 1
        page.locator("input[value=flat]:visible").click()
        page.get_by_role("option", name=HOSTILE).click()
        assert page.locator("img[src=x]").count() == 0
        assert [
            address for address in addresses if not re.match(r"(blob:)?(http|ws)://127.0.0.1:|data:", address)
        ] == []
        process.send_signal(signal.SIGINT)
        assert process.wait(120) == 0


def test_the_commands_on_the_page(tmp_path, capsys):
    viewer, video, report = commands(PAGE)
    assert [words[2] for words in (viewer, video, report)] == ["ppo.play", "ppo.play", "ppo.evaluate"]
    port = free_port()
    run_play(*viewer[3:], *SMALL_MAP, "--seconds", 0.1, "--port", port)
    assert f"Watch at http://127.0.0.1:{port}\n" in capsys.readouterr().out

    run_play(*video[3:], *SMALL_MAP, "--size", "64x36", "--seconds", 0.4)
    header, *frames = imageio_ffmpeg.read_frames("drive.mp4")
    assert (header["size"], header["fps"], len(frames)) == ((64, 36), 25, 10)
    assert frames[0] != frames[-1]

    evaluate.main([*report[3:], "--episodes", "2", "episode_length_s=0.5", "--max_error_ratio", "100"])
    assert "in mujoco" in (tmp_path / "report.html").read_text("utf-8")


def test_gymnasium_records_a_video_as_the_page_shows():
    pytest.importorskip("moviepy")
    exec(code_blocks(PAGE, "python")[0], {})
    header, *frames = imageio_ffmpeg.read_frames("videos/rl-video-episode-0.mp4")
    assert (header["size"], header["fps"]) == ((640, 360), 60)
    assert len(frames) >= 5


def test_a_gif_may_have_any_name(tiny_run):
    run_play("--checkpoint", tiny_run, "--video=-a b:丘%d.GIF", "--seconds", 0.2, "--size", "48x32")
    with Image.open("-a b:丘%d.GIF") as gif:
        assert (gif.size, gif.n_frames, gif.info["duration"]) == ((48, 32), 5, 40)
        assert np.array(gif.convert("RGB")).std() > 10


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--video", "a.avi"], ".mp4 or .gif"),
        (["--video", "a.gif", "--seconds", "100"], "at most 60 s"),
        (["--video", "a.mp4", "--size", "101x100"], "even numbers"),
        (["--seconds", "nan"], "above 0"),
        (["--port", "70000"], "65535"),
        (["--ground", "sinusiod"], "sinusoid"),
        (["--level", "2"], "level"),
        (["--vx", "inf"], "vx"),
    ],
)
def test_bad_options_are_refused(words, cause, tiny_run, refusal, tmp_path):
    assert cause in refusal(run_play, "--checkpoint", tiny_run, *words)
    assert not any(tmp_path.iterdir())

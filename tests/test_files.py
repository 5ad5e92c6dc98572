import os
import resource
import subprocess
import sys

import pytest

from wheelleg_gym.errors import InputError
from wheelleg_gym.files import check_writable, write_atomically


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "task.yaml"
    path.write_bytes(b"old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        with pytest.raises(InputError, match="cannot write"):
            write_atomically(path, bytes(100))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"old"


def test_a_link_is_written_through(tmp_path):
    link = tmp_path / "latest.json"
    link.symlink_to("scores.json")
    write_atomically(link, b"new")
    assert link.is_symlink() and (tmp_path / "scores.json").read_bytes() == b"new"


def test_a_pipe_is_written_to_and_stays_a_pipe(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        check_writable(pipe)
        write_atomically(pipe, b"scores")
        assert reader.read() == b"scores" and pipe.is_fifo()


@pytest.mark.parametrize(("mode", "kept"), [("a", "old\n"), ("w", "")])
def test_redirected_standard_output_is_written_to_in_order(tmp_path, mode, kept):
    log = tmp_path / "log"
    log.write_text("old\n")
    program = """from pathlib import Path
from wheelleg_gym.files import check_writable, write_atomically
print("before")
check_writable(Path("/dev/stdout"))
write_atomically(Path("/dev/stdout"), b"scores ")
print("after")"""
    with log.open(mode) as output:
        subprocess.run([sys.executable, "-c", program], stdout=output, check=True)
    assert log.read_text() == f"{kept}before\nscores after\n"


def test_a_link_to_a_place_that_cannot_be_written_is_refused_at_once(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "link").symlink_to("file/scores.json")
    with pytest.raises(InputError, match="not a writable folder"):
        check_writable(tmp_path / "link")

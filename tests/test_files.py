import os
import resource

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

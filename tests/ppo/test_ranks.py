import socket
import time
from functools import partial
from pathlib import Path

import pytest
import torch
from support.training import (
    JOINED,
    TINY,
    as_rank,
    assert_identical,
    assert_same_checkpoint,
    learn_on_half_and_train,
    make_learner,
    make_rollout,
    processes,
    run,
    train_until_killed,
)
from torch.testing import assert_close

from ppo.checkpoint import read_checkpoint

TIMEOUT = 120


@pytest.fixture
def start_ranks():
    started = []

    def start(work, *arguments):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        for rank in range(2):
            started.append(processes.Process(target=as_rank, args=(rank, port, work, *arguments)))
            started[-1].start()
        return started[-2:]

    yield start
    for process in started:
        process.kill()


def exit_codes(ranks):
    for process in ranks:
        process.join(TIMEOUT)
    return [process.exitcode for process in ranks]


def test_ranks_agree_and_equal_one_process_on_the_joined_batch(start_ranks, tmp_path):
    assert exit_codes(start_ranks(learn_on_half_and_train, tmp_path)) == [0, 0]
    first, second = (torch.load(f"{rank}.pt") for rank in range(2))
    assert not torch.equal(first.pop("observation"), second.pop("observation"))
    assert_identical(first, second)
    alone = make_learner(**JOINED)
    logs = alone.learn(make_rollout(alone.model))
    assert_close(first["half"], {"weights": alone.model.state_dict(), "logs": logs}, atol=1e-5, rtol=1e-4)


def test_two_ranks_resume_exactly(start_ranks, tmp_path):
    whole = start_ranks(partial(run, *TINY, "--log_dir", tmp_path / "whole", "agent.save_interval=2", iterations=4))
    assert exit_codes(whole) == [0, 0]
    rest = start_ranks(partial(run, "--checkpoint", tmp_path / "whole/model_2.pt", "--log_dir", tmp_path / "rest"))
    assert exit_codes(rest) == [0, 0]
    assert_same_checkpoint(Path("whole/model_4.pt"), Path("rest/model_4.pt"))
    assert len(read_checkpoint(Path("rest/model_4.pt")).ranks) == 2 and len(list(Path("whole").glob("events*"))) == 1
    assert "number of ranks was 2 and is now 1" in run("--checkpoint", "rest", iterations=1)


@pytest.mark.parametrize(("stop", "codes"), [("kill", [1, -9]), ("terminate", [143, 0])])
def test_one_rank_ending_ends_the_job(stop, codes, start_ranks, tmp_path):
    ranks = start_ranks(train_until_killed, tmp_path)
    while not Path("model_0.pt").exists():
        assert all(process.is_alive() for process in ranks)
        time.sleep(0.02)
    getattr(ranks[1], stop)()
    assert exit_codes(ranks) == codes
    assert Path("summary.json").exists() == (stop == "terminate")

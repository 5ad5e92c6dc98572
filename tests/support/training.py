"""Tiny training runs, made-up rollouts, and the work of the processes that the PPO tests start."""

import contextlib
import io
import multiprocessing
import os
from dataclasses import fields
from pathlib import Path

import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from ppo import train
from ppo.algorithm.learner import Learner
from ppo.algorithm.networks import ActorCritic
from ppo.algorithm.rollout import Rollout
from ppo.checkpoint import read_checkpoint
from ppo.config import load_agent
from ppo.plan import make_plan
from ppo.ranks import Ranks, join_ranks
from ppo.references import checkpoint_path
from ppo.trainer import Trainer
from wheelleg_gym.files import write_atomically

SMOOTH = "Solenopsis-Smooth-v0"
SMALL_MAP = ["terrain.rows=2", "terrain.columns=2"]
SMALL_AGENT = [
    "agent.actor_hidden_dims=[16,8]",
    "agent.critic_hidden_dims=[8]",
    "agent.num_steps_per_env=4",
    "agent.num_learning_epochs=1",
    "agent.num_mini_batches=2",
]
NORMALIZED = ["agent.actor_obs_normalization=true", "agent.critic_obs_normalization=true"]
TINY = ["--task", SMOOTH, "--num_envs", "6", "episode_length_s=0.1", *SMALL_MAP, *SMALL_AGENT]
CPU = torch.device("cpu")

# Children are forked from a server that has only done the imports: fresh processes without the start-up time.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["ppo.training.run", EventAccumulator.__module__])


def run(*words, iterations=2):
    """`python -m ppo.train` on the CPU without the closing evaluation. Returns what it printed."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        train.main(["--device", "cpu", "--skip_evaluation", "--max_iterations", str(iterations), *map(str, words)])
    return printed.getvalue()


def make_trainer(*words, ranks=None):
    return Trainer(make_plan(train.make_parser().parse_intermixed_args(words)), ranks or Ranks(CPU))


def read_scalars(folder):
    """{tag: {iteration: value}}, as TensorBoard reads it."""
    events = EventAccumulator(str(folder)).Reload()
    return {tag: {point.step: point.value for point in events.Scalars(tag)} for tag in events.Tags()["scalars"]}


def assert_identical(left, right, path=""):
    if isinstance(left, dict | list):
        assert len(left) == len(right), path
        for key in left if isinstance(left, dict) else range(len(left)):
            assert_identical(left[key], right[key], f"{path}/{key}")
    else:
        assert torch.equal(left, right) if torch.is_tensor(left) else left == right, path


def assert_same_checkpoint(left, right):
    assert_identical(*(read_checkpoint(path).model_dump(exclude={"commands"}) for path in (left, right)))


def make_learner(ranks=None, **settings):
    """For 5 policy observations, 7 of the critic and 3 actions."""
    ranks = ranks or Ranks(CPU)
    agent = load_agent("published", {"actor_hidden_dims": [16, 8], "critic_hidden_dims": [16]} | settings)
    model = ActorCritic(agent, 5, 7, 3).to(ranks.device)
    return Learner(model, agent, ranks, torch.Generator(ranks.device).manual_seed(ranks.rank))


@torch.no_grad()
def make_rollout(model, robots=16, dtype=torch.float32):
    """Random observations and rewards, with the model's own actions."""
    rollout = Rollout.allocate(model, 6, robots, dtype)
    generator = torch.Generator(rollout.reward.device).manual_seed(1)
    for tensor in (rollout.policy_obs[..., :5], rollout.critic_obs[..., :7], rollout.final_critic_obs[..., :7]):
        tensor.normal_(0.5, 2.0, generator=generator)
    rollout.loc.copy_(model.actor.network(rollout.policy_obs.flatten(0, 1)).view_as(rollout.loc))
    rollout.action.normal_(generator=generator).add_(rollout.loc)
    rollout.reward.normal_(generator=generator).add_(torch.linspace(0, 3, robots, device=rollout.reward.device))
    rollout.terminated[2, ::3] = rollout.truncated[4, ::4] = True
    return rollout


def save_for_ever(source, folder, started):
    content = Path(source).read_bytes()
    for iteration in range(10**6):
        write_atomically(checkpoint_path(folder, iteration), content)
        started.set()


JOINED = {"num_mini_batches": 1, "actor_obs_normalization": True, "critic_obs_normalization": True}


def as_rank(rank, port, work, *arguments):
    """Run as one of two ranks, with the variables that torchrun sets."""
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE="2", GLOO_SOCKET_IFNAME="lo")
    os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port))
    work(*arguments)


def learn_on_half_and_train(folder):
    with join_ranks("cpu") as ranks:
        learner = make_learner(ranks, **JOINED)
        whole = make_rollout(learner.model)
        half = Rollout(*(getattr(whole, field.name).chunk(2, dim=1)[ranks.rank].clone() for field in fields(whole)))
        logs = learner.learn(half)
        trainer = make_trainer(*TINY, *NORMALIZED, ranks=ranks)
        played = [trainer.iterate()() for _ in range(3)][-1]
        results = {
            "half": {"weights": learner.model.state_dict(), "logs": logs},
            "weights": trainer.learner.model.state_dict(),
            "logs": {tag: value for tag, value in played.items() if not tag.startswith("Perf/")},
            "observation": trainer.task.output.policy_obs,
        }
        torch.save(results, folder / f"{ranks.rank}.pt")


def train_until_killed(folder):
    run(*TINY, "--log_dir", folder, iterations=10**6)

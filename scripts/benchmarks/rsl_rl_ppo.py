"""RSL-RL's PPO on a simulator that costs nothing: the most that it could reach with any simulator."""

from typing import Any

import torch
from rsl_rl.env import VecEnv
from rsl_rl.runners import OnPolicyRunner
from tensordict import TensorDict

from benchmarks.measure import bytes_held, median_seconds
from benchmarks.trial import Figures, Trial
from ppo.config import AgentConfig, load_agent, split_overrides
from wheelleg_gym.build import load_task, make_task
from wheelleg_gym.task.task import Task

_PPO_SETTINGS = (
    *("num_learning_epochs", "num_mini_batches", "learning_rate", "schedule", "desired_kl", "gamma", "lam"),
    *("clip_param", "use_clipped_value_loss", "value_loss_coef", "entropy_coef", "max_grad_norm"),
)


class FreeSimulator(VecEnv):
    """Returns the same random numbers at every step, in the task's sizes."""

    def __init__(self, task: Task, num_envs: int) -> None:
        self.num_envs, self.num_actions, self.device = num_envs, task.num_actions, task.device
        self.max_episode_length = task.max_episode_length
        self.episode_length_buf = torch.zeros(num_envs, dtype=torch.int64, device=task.device)
        self.cfg: dict[str, Any] = {}
        sizes = {"policy": task.policy_obs_size, "critic": task.critic_obs_size}
        observations = {name: torch.randn(num_envs, size, device=task.device) for name, size in sizes.items()}
        self._observations = TensorDict(observations, [num_envs])
        self._rewards = torch.rand(num_envs, device=task.device) * task.dt
        self._done = torch.rand(num_envs, device=task.device) < 1 / task.max_episode_length

    def get_observations(self) -> TensorDict:
        return self._observations

    def step(self, actions: torch.Tensor) -> tuple[TensorDict, torch.Tensor, torch.Tensor, dict[str, Any]]:
        return self._observations, self._rewards, self._done, {"time_outs": self._done}


def train(trial: Trial, fast: bool = False, compiled: bool = False) -> Figures:
    task_overrides, agent_overrides = split_overrides(trial.overrides)
    spec = load_task(trial.task, task_overrides)
    agent = load_agent(spec.config.agent, agent_overrides)
    task = make_task(spec, 1, device=trial.device)
    settings = _runner_settings(agent)
    if fast:
        torch.set_float32_matmul_precision("high")
        settings["algorithm"]["use_mixed_precision"] = True
        settings["check_for_nan"] = False
    if compiled:
        settings["torch_compile_mode"] = "default"

    before = bytes_held(task.device)
    runner = OnPolicyRunner(FreeSimulator(task, trial.num_envs), settings, None, str(task.device))
    for _ in range(2 if compiled else 1):  # a second one, in case the first leaves something to compile
        runner.learn(1)
    seconds = median_seconds(trial, lambda: runner.learn(1))
    peak = torch.cuda.max_memory_reserved(task.device) if task.device.type == "cuda" else bytes_held(task.device)
    return {"steps_per_second": agent.num_steps_per_env * trial.num_envs / seconds, "bytes": peak - before}


def _runner_settings(agent: AgentConfig) -> dict[str, Any]:
    values = agent.model_dump(mode="json")
    actor, critic = (
        {
            "class_name": "MLPModel",
            "hidden_dims": values[f"{role}_hidden_dims"],
            "activation": agent.activation,
            "obs_normalization": values[f"{role}_obs_normalization"],
        }
        for role in ("actor", "critic")
    )
    algorithm = {"class_name": "PPO", "rnd_cfg": None, "symmetry_cfg": None}
    return {
        "num_steps_per_env": agent.num_steps_per_env,
        "save_interval": agent.save_interval,
        "obs_groups": {"actor": ["policy"], "critic": ["critic"]},
        "actor": actor | {"distribution_cfg": {"class_name": "GaussianDistribution", "std_type": "log"}},
        "critic": critic,
        "algorithm": algorithm | {name: values[name] for name in _PPO_SETTINGS},
    }

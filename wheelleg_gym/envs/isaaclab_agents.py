"""A task's agent file as the configuration of Isaac Lab's own trainers."""

from typing import Any

from isaaclab_rl.rsl_rl import RslRlMLPModelCfg, RslRlOnPolicyRunnerCfg, RslRlPpoAlgorithmCfg
from isaaclab_rl.torchrl.ppo_cfg import TorchRlPpoCfg
from pydantic import ConfigDict

from wheelleg_gym.build import load_task
from wheelleg_gym.config.loader import load_settings
from wheelleg_gym.config.settings import Settings
from wheelleg_gym.registry import CONFIG_FOLDER
from wheelleg_gym.resources import choose_device

# Agent files and both trainers give these the same names.
_RUN = ("seed", "device", "experiment_name", "max_iterations", "num_steps_per_env", "save_interval")
_PPO = (
    *("num_learning_epochs", "num_mini_batches", "learning_rate", "desired_kl", "gamma", "lam", "clip_param"),
    *("use_clipped_value_loss", "value_loss_coef", "entropy_coef", "max_grad_norm"),
)


class _AgentFile(Settings):
    """Its keys belong to the `ppo` package, which this one may not import."""

    model_config = ConfigDict(extra="allow")


def make_rsl_rl_cfg(task: str) -> RslRlOnPolicyRunnerCfg:
    agent = _agent(task)

    def network(role: str, **more: Any) -> RslRlMLPModelCfg:
        return RslRlMLPModelCfg(
            hidden_dims=list(agent[f"{role}_hidden_dims"]),
            activation=agent["activation"],
            obs_normalization=agent[f"{role}_obs_normalization"],
            **more,
        )

    noise = RslRlMLPModelCfg.GaussianDistributionCfg(init_std=agent["init_noise_std"], std_type="log")
    return RslRlOnPolicyRunnerCfg(
        obs_groups={"actor": ["policy"], "critic": ["critic"]},
        actor=network("actor", distribution_cfg=noise),
        critic=network("critic"),
        algorithm=RslRlPpoAlgorithmCfg(schedule=agent["schedule"], **{key: agent[key] for key in _PPO}),
        **{key: agent[key] for key in _RUN},
    )


def make_torchrl_cfg(task: str) -> TorchRlPpoCfg:
    agent = _agent(task)
    if agent["schedule"] == "fixed":
        agent["desired_kl"] = None
    return TorchRlPpoCfg(
        activation={"elu": "ELU", "relu": "ReLU", "tanh": "Tanh"}[agent["activation"]],
        **{key: agent[key] for key in (*_RUN, *_PPO, "actor_hidden_dims", "critic_hidden_dims", "init_noise_std")},
    )


def _agent(task: str) -> dict[str, Any]:
    spec = load_task(task)
    packaged = CONFIG_FOLDER / "agents" / f"{spec.config.agent}.yaml"
    agent = load_settings(_AgentFile, packaged if packaged.is_file() else spec.config.agent).model_dump()
    return agent | {
        "device": str(choose_device(None)),
        "experiment_name": spec.name,
        "max_iterations": agent.get("max_iterations") or spec.config.max_iterations,
    }

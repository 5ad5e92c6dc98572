"""Reading the `model_N.pt` of RSL-RL 2 to 6 as the fields of our checkpoint."""

import re
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from wheelleg_gym.errors import InputError

# Each of RSL-RL's containers, and what to put before its keys to name them as versions 3 and later do.
CONTAINERS = {
    "model_state_dict": "",
    "actor_state_dict": "actor.",
    "critic_state_dict": "critic.",
    "obs_norm_state_dict": "actor.obs_normalizer.",
    "critic_obs_norm_state_dict": "critic.obs_normalizer.",
    "privileged_obs_norm_state_dict": "critic.obs_normalizer.",
}
UNKNOWN_COUNT = 10**8  # samples: enough that fine-tuning hardly moves the normaliser
NETWORKS = {"actor": "actor.network", "critic": "critic"}
LAYER = re.compile(r"(actor|critic)\.(?:mlp\.)?(\d*[02468])\.(weight|bias)")  # odd places hold activations
NOISE = re.compile(r"(?:actor\.)?(?:distribution\.)?(log_)?std(?:_param)?")
NORMALIZER = re.compile(r"(actor|critic)[._]obs_normalizer\._?(mean|var|std|count)")


def recognizes(data: Any) -> bool:
    return isinstance(data, dict) and "iter" in data and ("model_state_dict" in data or "actor_state_dict" in data)


def convert(data: dict[str, Any], path: Path) -> dict[str, Any]:
    try:
        return _convert(data, path)
    except InputError:
        raise
    except (AttributeError, IndexError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is not a whole RSL-RL actor and critic ({type(error).__name__}: {error}); "
            "give a model_N.pt that its PPO runner saved"
        ) from None


def _convert(data: dict[str, Any], path: Path) -> dict[str, Any]:
    tensors = {prefix + key: value for name, prefix in CONTAINERS.items() for key, value in data.get(name, {}).items()}
    weights: dict[str, Tensor] = {}
    trained: list[str] = []  # in the order of RSL-RL's optimiser
    std = None
    for key, tensor in tensors.items():
        if layer := LAYER.fullmatch(key):
            trained.append(f"{NETWORKS[layer[1]]}.linears.{int(layer[2]) // 2}.{layer[3]}")
            weights[trained[-1]] = tensor
        elif noise := NOISE.fullmatch(key):
            std = None if noise[1] else tensor
            trained.append("actor.log_std")
            weights["actor.log_std"] = tensor if std is None else std.log()
        elif moment := NORMALIZER.fullmatch(key):
            if moment[2] != "var":
                weights[f"{NETWORKS[moment[1]]}.normalizer.{moment[2]}"] = tensor.squeeze(0)
        else:
            raise InputError(
                f"{path} holds the tensor {key}; of RSL-RL's policies, only a feed-forward actor and critic "
                "with state-independent noise can be read"
            )
    agent: dict[str, Any] = {}
    for role, network in NETWORKS.items():
        depth = sum(name.startswith(f"{network}.linears.") for name in weights) // 2
        agent[f"{role}_hidden_dims"] = [len(weights[f"{network}.linears.{layer}.bias"]) for layer in range(depth - 1)]
        agent[f"{role}_obs_normalization"] = f"{network}.normalizer.mean" in weights
        if f"{network}.normalizer.mean" in weights:  # early releases of version 2 did not save the count
            weights.setdefault(f"{network}.normalizer.count", torch.tensor(UNKNOWN_COUNT))
    fields = {"iteration": data["iter"] + 1, "task": None, "agent": agent, "weights": weights}
    return fields | _optimizer(data.get("optimizer_state_dict"), trained, std)


def _optimizer(saved: dict[str, Any] | None, trained: list[str], std: Tensor | None) -> dict[str, Any]:
    """The rate, and Adam's moments if the file has them for every parameter."""
    if not saved:
        return {}
    fields: dict[str, Any] = {"learning_rate": float(saved["param_groups"][0]["lr"])}
    states = [saved["state"].get(index, {}) for group in saved["param_groups"] for index in group["params"]]
    if len(states) == len(trained) and all("exp_avg_sq" in state for state in states):
        fields["adam"] = {"step": int(states[0]["step"])}
        for power, moment in enumerate(("exp_avg", "exp_avg_sq"), start=1):
            moments = {name: state[moment] for name, state in zip(trained, states, strict=True)}
            if std is not None:  # by the chain rule, from the gradient for std to that for its logarithm
                moments["actor.log_std"] = moments["actor.log_std"] * std**power
            fields["adam"][moment] = moments
    return fields

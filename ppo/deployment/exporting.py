"""Writing a policy's deployable files, once they are shown to act as the trainer's actor does."""

from contextlib import closing
from pathlib import Path

import numpy as np
import torch

from ppo.deployment import formats
from ppo.deployment.contract import describe_contract
from ppo.policy import Policy
from wheelleg_gym.build import make_task
from wheelleg_gym.errors import InputError
from wheelleg_gym.files import write_atomically
from wheelleg_gym.task.task import Task

TOLERANCE = 1e-5  # of an action, or of the observation's greatest action where that is above 1
CHECK_ROBOTS, CHECK_STEPS = 16, 32
FILES = {
    "policy.onnx": (formats.to_onnx, formats.run_onnx),
    "policy.pt": (formats.to_torchscript, formats.run_torchscript),
}


def export_policy(policy: Policy, folder: Path, device: str | torch.device = "cpu") -> str:
    """Write every file or, if one fails its check, none. Returns a line that says what was done."""
    task = make_task(policy.spec, CHECK_ROBOTS, device=device, evaluation=True)
    with closing(task.sim):
        policy.check_fits(task)
        metadata = {"task": policy.spec.name, "iteration": policy.iteration, **describe_contract(task)}
        observations = _drive(policy, task)
    expected = policy.actor(observations).numpy()
    contents, errors = {}, []
    for name, (convert, run) in FILES.items():
        contents[name] = convert(policy.actor, metadata)
        errors.append(action_error(run(contents[name], observations.numpy()), expected))
        if not errors[-1] <= TOLERANCE:
            raise InputError(
                f"{name} differs from the actor by {errors[-1]:.1e}, over the limit of {TOLERANCE:.0e}, so nothing "
                f"was exported; {policy.path} is intact, but its weights may have diverged: try an earlier checkpoint"
            )
    for name, content in contents.items():
        write_atomically(folder / name, content)
    return f"Exported {' and '.join(FILES)} to {folder}; they match the actor to {max(errors):.1e}"


def action_error(actions: np.ndarray, expected: np.ndarray) -> float:
    """Rounding grows with the actions: float32 cannot hold 1e-5 of a difference between two of 200."""
    return float((np.abs(actions - expected) / np.abs(expected).max(axis=1, keepdims=True).clip(min=1.0)).max())


def _drive(policy: Policy, task: Task) -> torch.Tensor:
    """Observations that the policy really meets."""
    seen = [task.reset().policy_obs.to("cpu", copy=True)]
    for _ in range(CHECK_STEPS - 1):
        seen.append(task.step(policy.actor(seen[-1]).to(task.device)).policy_obs.to("cpu", copy=True))
    return torch.cat(seen)

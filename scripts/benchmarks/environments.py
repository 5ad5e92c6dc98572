"""The whole task, through the interfaces that users call."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

import gymnasium
from torch import Tensor

from benchmarks.measure import alone, bytes_held, median_seconds
from benchmarks.motion import LANDING_STEPS, WARM_UP_STEPS, liveliness, make_driver
from benchmarks.trial import Figures, Trial
from wheelleg_gym.envs.driver import TaskDriver
from wheelleg_gym.resources import choose_device

ANY_ID = "Solenopsis-Smooth-v0"  # its `task` keyword takes any other id or file


def single(trial: Trial) -> Figures:
    env: Any = gymnasium.make(ANY_ID, task=trial.task, device=trial.device, overrides=trial.overrides)

    def step(action: Any) -> None:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()

    with closing(env):
        env.reset(seed=0)
        return _time_steps(trial, env.unwrapped.driver, step, lambda actions: actions[0].cpu().numpy())


def vector(trial: Trial, output: str) -> Figures:
    before = bytes_held(choose_device(trial.device))
    keywords: dict[str, Any] = {"task": trial.task, "device": trial.device, "overrides": trial.overrides}
    envs: Any = gymnasium.make_vec(ANY_ID, trial.num_envs, output=output, **keywords)
    with closing(envs):
        envs.reset(seed=0)
        convert = (lambda actions: actions) if output == "torch" else (lambda actions: actions.cpu().numpy())
        return _time_steps(trial, envs.unwrapped.driver, envs.step, convert, before)


def torchrl(trial: Trial) -> Figures:
    from wheelleg_gym.envs.torchrl import WheelLegTorchEnv  # seconds that the other cases need not wait

    before = bytes_held(choose_device(trial.device))
    with closing(WheelLegTorchEnv(trial.task, trial.num_envs, device=trial.device, overrides=trial.overrides)) as env:
        env.set_seed(0)
        current = env.reset()

        def step(actions: Tensor) -> None:
            nonlocal current
            _, current = env.step_and_maybe_reset(current.set("action", actions))

        return _time_steps(trial, env.driver, step, lambda actions: actions, before)


def _time_steps(
    trial: Trial,
    driver: TaskDriver,
    step: Callable[[Any], object],
    convert: Callable[[Tensor], Any],
    bytes_before: int | None = None,
) -> Figures:
    """Drive in closed loop, then time that same stretch again from a saved state."""
    task = driver.task
    task.init_at_random_ep_len()  # so that episodes end during the stretch, as they do in a long run
    drive = make_driver(trial, driver.spec, task)
    for _ in range(WARM_UP_STEPS):
        step(convert(drive()))
    memory = {} if bytes_before is None else {"bytes": bytes_held(task.device) - bytes_before}
    with alone(trial):
        for _ in range(LANDING_STEPS):
            step(convert(drive()))
        saved, recorded = task.state_dict(), []
        for _ in range(trial.steps):
            recorded.append(convert(drive()))
            step(recorded[-1])

    def replay() -> None:
        for actions in recorded:
            step(actions)

    seconds = median_seconds(trial, replay, rewind=lambda: task.load_state_dict(saved))
    state = task.sim.state
    speed = trial.steps * task.num_envs / seconds
    return {"steps_per_second": speed, **memory, **liveliness(state.root_lin_vel_b, state.root_quat_w)}

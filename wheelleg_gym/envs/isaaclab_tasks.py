"""The `isaaclab.tasks` entry point: every packaged task under an `Isaac-*-Direct-v0` id, for Isaac Lab's commands.

Every one of those commands imports this module, so nothing heavy is loaded until one of our tasks is chosen.
"""

from typing import Any

import gymnasium

from wheelleg_gym.registry import PACKAGED_TASKS


def register_direct_task(direct_id: str, task: str) -> None:
    """Publish a task, given by its id or the path of its YAML file, to Isaac Lab."""

    def env_cfg() -> Any:
        from wheelleg_gym.envs.isaaclab_cfg import make_env_cfg, offer_engines

        return offer_engines(make_env_cfg(task))

    def rsl_rl_cfg() -> Any:
        from wheelleg_gym.envs.isaaclab_agents import make_rsl_rl_cfg

        return make_rsl_rl_cfg(task)

    def torchrl_cfg() -> Any:
        from wheelleg_gym.envs.isaaclab_agents import make_torchrl_cfg

        return make_torchrl_cfg(task)

    gymnasium.register(
        direct_id,
        entry_point="wheelleg_gym.envs.isaaclab:WheelLegDirectEnv",
        disable_env_checker=True,
        kwargs={
            "env_cfg_entry_point": env_cfg,
            "rsl_rl_cfg_entry_point": rsl_rl_cfg,
            "torchrl_cfg_entry_point": torchrl_cfg,
        },
    )


for _task in PACKAGED_TASKS:
    _name, _version = _task.rsplit("-", 1)
    register_direct_task(f"Isaac-{_name}-Direct-{_version}", _task)

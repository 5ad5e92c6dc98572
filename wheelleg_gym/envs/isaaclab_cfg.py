"""The configuration of a task as an Isaac Lab direct-workflow environment."""

from dataclasses import MISSING

from isaaclab.envs import DirectRLEnvCfg
from isaaclab.scene import InteractiveSceneCfg
from isaaclab.utils import configclass

from wheelleg_gym.build import load_task
from wheelleg_gym.config.loader import parse_overrides
from wheelleg_gym.resources import choose_device
from wheelleg_gym.sim.isaaclab.config import ENV_SPACING, physics_cfg, simulation_cfg


@configclass
class WheelLegDirectEnvCfg(DirectRLEnvCfg):
    """The environment takes its timing, spaces, ground and robot from the task, whatever is set here."""

    task: str = MISSING  # type: ignore[assignment]  # an id or the path of a YAML file
    overrides: list[str] = []  # noqa: RUF012  # as on our own command line: "rewards.roll_l2.weight=-1"
    compute_final_obs = True
    action_space = 0
    observation_space = 0


def make_env_cfg(task: str, overrides: list[str] | None = None) -> WheelLegDirectEnvCfg:
    """Start from the task's own number of robots and physics engine."""
    config = load_task(task, parse_overrides(overrides or [])).config
    return WheelLegDirectEnvCfg(
        task=task,
        overrides=list(overrides or []),
        decimation=config.sim.substeps,
        episode_length_s=config.episode_length_s,
        sim=simulation_cfg(config.sim, str(choose_device(None))),
        scene=InteractiveSceneCfg(num_envs=config.num_envs, env_spacing=ENV_SPACING),
    )


def offer_engines(cfg: WheelLegDirectEnvCfg) -> WheelLegDirectEnvCfg:
    """Let `physics=NAME` on Isaac Lab's command line choose the engine, by Isaac Lab's own names for them."""
    from isaaclab_tasks.utils import preset  # importing it registers all of Isaac Lab's tasks

    cfg.sim.physics = preset(
        default=cfg.sim.physics,
        ovphysx=physics_cfg("ovphysx"),
        newton_mjwarp=physics_cfg("newton"),
        isaacsim_physx=physics_cfg("isaacsim"),
    )
    return cfg

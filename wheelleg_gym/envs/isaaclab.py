"""A task as an Isaac Lab `DirectRLEnv`: Isaac Lab runs the loop, and each of its hooks is a phase of `Task`."""

from typing import Any

import torch
from isaaclab.envs import DirectRLEnv
from torch import Tensor

from wheelleg_gym.build import load_task, make_scene
from wheelleg_gym.config.loader import parse_overrides
from wheelleg_gym.envs.isaaclab_cfg import WheelLegDirectEnvCfg
from wheelleg_gym.errors import InputError
from wheelleg_gym.sim.isaaclab.config import engine_of, prepare
from wheelleg_gym.sim.isaaclab.simulator import IsaacLabSimulator
from wheelleg_gym.task.task import Task


class WheelLegDirectEnv(DirectRLEnv):
    cfg: WheelLegDirectEnvCfg

    def __init__(self, cfg: WheelLegDirectEnvCfg, render_mode: str | None = None, **kwargs: Any) -> None:
        overrides = parse_overrides(cfg.overrides)
        spec = load_task(cfg.task, overrides)
        engine = engine_of(cfg.sim.physics)
        if overrides.get("sim.isaaclab_physics", engine) != engine:
            raise InputError(f"Isaac Lab has already started {engine}; choose another engine with physics=NAME")
        scene = make_scene(spec, cfg.scene.num_envs, cfg.sim.device)
        cfg.decimation, cfg.episode_length_s = spec.config.sim.substeps, spec.config.episode_length_s
        prepare(cfg.sim, cfg.scene, scene)
        super().__init__(cfg, render_mode, **kwargs)
        try:
            self.simulator = IsaacLabSimulator(scene, self.scene)
            self.task = Task(spec.config, self.simulator, seed=cfg.seed or 0)
        except BaseException:
            self.close()
            raise
        self._reset_seed: int | None = None
        cfg.action_space = self.task.num_actions
        cfg.observation_space, cfg.state_space = self.task.policy_obs_size, self.task.critic_obs_size
        self._configure_gym_env_spaces()

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._reset_seed = seed
        return super().reset(seed, options)

    def _pre_physics_step(self, actions: Tensor) -> None:
        # Trainers write to Isaac Lab's counter to stagger the first episodes.
        if not torch.equal(self.episode_length_buf, self.task.episode_length):
            self.task.set_episode_length(self.episode_length_buf)
        self.task.apply_actions(actions)

    def _apply_action(self) -> None:
        self.simulator.begin_substep()

    def _get_dones(self) -> tuple[Tensor, Tensor]:
        self.simulator.end_step()
        self.task.evaluate_step()
        return self.task.output.terminated, self.task.output.truncated

    def _get_rewards(self) -> Tensor:
        return self.task.output.reward.clone()

    def _reset_envs_from_buffer(self) -> Tensor:
        finished = self.reset_buf.nonzero().squeeze(-1).int()
        self.extras = {}
        if len(finished):
            if self.cfg.compute_final_obs:
                self.extras["final_obs"] = self._compute_observations()
            super()._reset_idx(finished)
        self.task.restart(self.reset_buf)  # also moves every robot's command and push on
        if len(finished):
            logs = self.task.pop_logs()  # the trainer keeps its own Train/ figures
            self.extras["log"] = {tag: value for tag, value in logs.items() if not tag.startswith("Train/")}
        return finished

    def _reset_idx(self, env_ids: Tensor) -> None:
        super()._reset_idx(env_ids)
        mask = torch.zeros_like(self.reset_buf)
        mask[env_ids] = True
        self.task.reset(mask, self._reset_seed)
        self._reset_seed = None

    def _get_observations(self) -> dict[str, Tensor]:
        policy, critic = self.task.observe()
        return {"policy": policy.clone(), "critic": critic.clone()}  # trainers keep them across the next step

"""A task's settings. SI units. Left at their defaults, the sections randomise nothing."""

import math
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from wheelleg_gym.config.settings import Range, Settings
from wheelleg_gym.robot.config import RobotConfig
from wheelleg_gym.sim.config import SimConfig
from wheelleg_gym.task.terms.catalog import REWARDS_OF_LINK_POSES
from wheelleg_gym.task.terms.config import (
    CriticTermConfig,
    PolicyTermConfig,
    RewardConfig,
    TermConfig,
    TerminationConfig,
)
from wheelleg_gym.terrain.config import TerrainConfig

MAX_HISTORY = 100
MAX_SCAN_POINTS = 10_000
MAX_EPISODE_STEPS = 10**9
ZERO = (0.0, 0.0)
ONE = (1.0, 1.0)


class ActionsConfig(Settings):
    clip: PositiveFloat = 100.0  # for the actions, and for the targets made from them


class HeightScanConfig(Settings):
    """A grid centred on the base and turned with its yaw. x varies fastest."""

    points: tuple[PositiveInt, PositiveInt] = (17, 11)  # along x and y
    spacing: PositiveFloat = 0.1
    offset: float = 0.5  # subtracted from the base's height above each point

    @property
    def offsets_xy(self) -> list[tuple[float, float]]:
        xs, ys = ([(index - (count - 1) / 2) * self.spacing for index in range(count)] for count in self.points)
        return [(x, y) for y in ys for x in xs]

    @model_validator(mode="after")
    def _not_too_many_points(self) -> Self:
        if math.prod(self.points) > MAX_SCAN_POINTS:
            raise ValueError(f"a scan has at most {MAX_SCAN_POINTS:,} points; lower points")
        return self


class ObservationsConfig(Settings):
    policy: dict[str, PolicyTermConfig]  # in order
    critic: dict[str, CriticTermConfig]
    history: int = Field(1, ge=1, le=MAX_HISTORY)  # frames that the policy sees, oldest first
    height_scan: HeightScanConfig = HeightScanConfig()

    @model_validator(mode="after")
    def _both_see_something(self) -> Self:
        for name, terms in (("policy", self.policy), ("critic", self.critic)):
            if not any(term.enabled for term in terms.values()):
                raise ValueError(f"the {name} has no term; enable at least one")
        return self


class CommandsConfig(Settings):
    vx: Range = ZERO
    vy: Range = ZERO
    yaw_rate: Range = ZERO
    heading_gain: NonNegativeFloat = 0.0  # above 0, a heading is drawn and the yaw rate steers towards it
    min_speed: NonNegativeFloat = 0.0  # a drawn speed up to this becomes 0
    standing_probability: float = Field(0.0, ge=0, le=1)
    resample_time: PositiveFloat = 10.0


class FrictionConfig(Settings):
    static: Range = ONE
    sliding: Range = ONE

    @model_validator(mode="after")
    def _not_negative(self) -> Self:
        if min(self.static[0], self.sliding[0]) < 0:
            raise ValueError("friction cannot be negative; start each range at 0 or more")
        return self


class RandomizationConfig(Settings):
    # Once, at start-up.
    link_mass_scale: Range = ONE  # every link but the base
    base_added_mass: Range = ZERO
    inertia_scale: Range = ONE  # on top of the link's mass ratio
    base_com_offset: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat] = (0.0, 0.0, 0.0)  # +- along x, y, z
    wheel_friction: FrictionConfig = FrictionConfig()
    body_friction: FrictionConfig = FrictionConfig()
    # For each episode.
    base_force: Range = ZERO  # per axis, base frame
    base_torque: Range = ZERO
    stiffness_scale: Range = ONE
    damping_scale: Range = ONE
    # During an episode.
    push_interval: Range = (10.0, 15.0)
    push_velocity: Range = ZERO  # added along world x and y

    @model_validator(mode="after")
    def _scales_are_positive(self) -> Self:
        for name in ("link_mass_scale", "inertia_scale", "stiffness_scale", "damping_scale", "push_interval"):
            if getattr(self, name)[0] <= 0:
                raise ValueError(f"{name} must lie above 0, such as {list(type(self).model_fields[name].default)}")
        return self


class ResetConfig(Settings):
    """The first state, relative to standing on the tile's origin. Velocities are in the world frame."""

    x: Range = ZERO
    y: Range = ZERO
    z: Range = ZERO
    roll: Range = ZERO
    pitch: Range = ZERO
    yaw: Range = ZERO
    vx: Range = ZERO
    vy: Range = ZERO
    vz: Range = ZERO
    roll_rate: Range = ZERO
    pitch_rate: Range = ZERO
    yaw_rate: Range = ZERO
    plane_spacing: NonNegativeFloat = 2.5  # between the robots' origins on a plane


class TerrainCurriculumConfig(Settings):
    rule: Literal["none", "displacement", "tracking"] = "none"
    max_init_level: NonNegativeInt = 0
    promote_distance: PositiveFloat = 4.0
    # Shares of the commanded distance.
    demote_below: float = Field(0.5, ge=0, le=1)
    promote_from: float = Field(0.7, ge=0, le=1)  # `tracking` only


class SpeedCurriculumConfig(Settings):
    """Limits `commands.vx` to +-(start + stage * step)."""

    rule: Literal["none", "episode_reward", "tracking"] = "none"
    start: PositiveFloat = 0.3
    step: float = Field(0.1, ge=0.001)
    promote_from: float = Field(0.8, ge=0, le=1)  # share of the best reward, or of the commanded distance
    # `tracking` only.
    max_fall_rate: float = Field(0.2, ge=0, le=1)
    min_samples: PositiveInt = 1000
    min_command_age: NonNegativeFloat = 0.75


class CurriculumConfig(Settings):
    terrain: TerrainCurriculumConfig = TerrainCurriculumConfig()
    speed: SpeedCurriculumConfig = SpeedCurriculumConfig()


class TaskConfig(Settings):
    """Validating one imports none of the user's modules."""

    num_envs: PositiveInt = 4096
    agent: str = "published"  # the agent file that trains it unless another is named
    max_iterations: PositiveInt = 5000
    episode_length_s: PositiveFloat = 20.0
    robot: RobotConfig
    terrain: TerrainConfig = TerrainConfig()
    sim: SimConfig = SimConfig()
    actions: ActionsConfig = ActionsConfig()
    observations: ObservationsConfig
    commands: CommandsConfig = CommandsConfig()
    terminations: dict[str, TerminationConfig]
    rewards: dict[str, RewardConfig]
    randomization: RandomizationConfig = RandomizationConfig()
    reset: ResetConfig = ResetConfig()
    curriculum: CurriculumConfig = CurriculumConfig()

    def steps_in(self, seconds: float) -> int:
        """Control steps, rounded up."""
        return math.ceil(min(seconds / self.sim.control_period, MAX_EPISODE_STEPS) - 1e-6)

    @property
    def max_episode_length(self) -> int:
        return max(self.steps_in(self.episode_length_s), 1)

    @property
    def steps_per_command(self) -> int:
        return max(self.steps_in(self.commands.resample_time), 1)

    @property
    def active_rewards(self) -> dict[str, RewardConfig]:
        return {name: term for name, term in self.rewards.items() if term.weight}

    @property
    def speed_reward(self) -> str | None:
        """The name of the term that pays for tracking the speed."""
        paid = {term.function or name: name for name, term in self.rewards.items() if term.weight > 0}
        return paid.get("track_lin_vel_xy_exp")

    @property
    def track_links(self) -> bool:
        """Whether a term reads the links' poses, as any custom one may."""
        return self._has_custom_term or any(
            (term.function or name) in REWARDS_OF_LINK_POSES for name, term in self.active_rewards.items()
        )

    @property
    def scans_heights(self) -> bool:
        """Whether a term reads the height scan, as any custom one may."""
        terms = [*self.observations.policy.items(), *self.observations.critic.items()]
        return self._has_custom_term or any(
            term.enabled and (term.function or name) == "height_scan" for name, term in terms
        )

    @property
    def _has_custom_term(self) -> bool:
        return any(term.is_custom for terms in self._sections.values() for term in terms.values())

    @property
    def _sections(self) -> dict[str, dict[str, TermConfig]]:
        return {
            "rewards": dict(self.rewards),
            "terminations": dict(self.terminations),
            "observations.policy": dict(self.observations.policy),
            "observations.critic": dict(self.observations.critic),
        }

    @model_validator(mode="after")
    def _terms_are_possible(self) -> Self:
        for section, terms in self._sections.items():
            for name, term in terms.items():
                if not term.is_custom:
                    term.load(name, section)
        for name, reward in self.rewards.items():  # after the parameters, so that a misspelt weight is named as such
            if "weight" not in reward.model_fields_set:
                raise ValueError(f"rewards.{name}.weight is missing; give it a value, or 0 to switch the term off")
        if not self.active_rewards:
            raise ValueError("rewards: every weight is 0; give at least one term a weight")
        if "invalid_state" in self.terminations:
            raise ValueError("terminations.invalid_state is always on; give this term another name")
        if self.curriculum.speed.rule == "episode_reward" and self.speed_reward is None:
            raise ValueError("curriculum.speed.rule: episode_reward needs a positive weight on track_lin_vel_xy_exp")
        return self

    @model_validator(mode="after")
    def _every_tile_is_in_bounds(self) -> Self:
        room = self.terrain.border + self.terrain.tile_size / 2
        for name, term in self.terminations.items():
            if term.enabled and (term.function or name) == "terrain_out_of_bounds" and not self.terrain.is_plane:
                buffer = term.load(name, "terminations")[1]["buffer"]
                if buffer >= room:
                    raise ValueError(
                        f"terminations.{name}.buffer is {buffer:g} m, but the outer tiles' centres are {room:g} m from "
                        f"the map's edge, so episodes there would end at once; lower it to {room / 4:g}"
                    )
        return self

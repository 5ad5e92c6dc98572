"""The `robot:` section of a task. Joints are chosen by name or by a regular expression for the whole name."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, field_validator

from wheelleg_gym.config.settings import IntRange, Settings

MAX_DELAY = 100  # substeps

Patterns = Annotated[tuple[str, ...], BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)]


class ActuatorConfig(Settings):
    """One group of joints under the same PD law."""

    joints: Patterns = Field(min_length=1)
    mode: Literal["position", "velocity"] = "position"
    action_scale: PositiveFloat
    stiffness: NonNegativeFloat = 0.0
    damping: NonNegativeFloat
    effort_limit: PositiveFloat | None = None  # None: the URDF's
    speed_limit: PositiveFloat | None = None  # None: the URDF's
    armature: NonNegativeFloat = 0.0
    static_friction: NonNegativeFloat = 0.0
    sliding_friction: NonNegativeFloat = 0.0
    delay: IntRange = (0, 0)  # substeps

    @field_validator("delay")
    @classmethod
    def _delay_in_range(cls, delay: tuple[int, int]) -> tuple[int, int]:
        if delay[0] < 0 or delay[1] > MAX_DELAY:
            raise ValueError(f"a delay is a number of substeps from 0 to {MAX_DELAY}")
        return delay


class WheelConfig(Settings):
    """Each value left out is found from the URDF's geometry."""

    joints: Patterns | None = None
    radius: PositiveFloat | None = None
    width: PositiveFloat | None = None
    offset: float | None = None  # of the tyre's centre from its joint, along the axle, outwards


class RobotConfig(Settings):
    urdf: str
    root_height: float | None = None  # None: the default pose's, with the wheels on the ground
    default_joint_pos: dict[str, float] = Field(default_factory=dict)  # after the signs; 0 where not given
    actuators: dict[str, ActuatorConfig] = Field(default_factory=dict)  # in action order
    joint_signs: dict[str, Literal[-1, 1]] = Field(default_factory=dict)  # URDF angle = sign * the task's angle
    locked_joints: Patterns = ()  # held at zero, like fixed joints
    wheels: WheelConfig = WheelConfig()
    base_rpy: tuple[float, float, float] | None = None  # turns the URDF's root to x forward, z up; None: found

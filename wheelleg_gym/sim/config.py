"""Physics settings."""

from typing import Literal

from pydantic import Field, NonNegativeFloat

from wheelleg_gym.config.settings import Settings, ShareRange

Backend = Literal["builtin", "mujoco", "isaaclab"]


class SimConfig(Settings):
    dt: float = Field(0.005, gt=0, le=0.05)
    substeps: int = Field(4, ge=1, le=100)
    gravity: NonNegativeFloat = 9.81
    ground_friction: NonNegativeFloat = 1.0  # multiplies each shape's coefficients
    solver_sweeps: int = Field(4, ge=1, le=200)  # builtin only
    # builtin only; spread over the robots. Sliding friction opposes the slip at 0; more turns it across a wheel.
    side_grip: ShareRange = (0.0, 0.0)
    isaaclab_physics: Literal["ovphysx", "newton", "isaacsim"] = "ovphysx"

    @property
    def control_period(self) -> float:
        return self.dt * self.substeps

"""Per-shape contact friction, the one thing for which Isaac Lab has no call common to its engines."""

from typing import Any

import torch
import warp as wp
from torch import Tensor


class ShapeFriction:
    """Sets the coefficients of every robot's shapes, given in the order of `RobotModel.shapes`."""

    def __init__(self, articulation: Any, engine: str, physics_manager: Any) -> None:
        self._view = articulation.root_view
        self._engine = engine
        self._physics_manager = physics_manager
        # The stage gave shape i the friction i + 1, so the first reading tells the engine's order.
        tags = self._table()[0] if engine == "newton" else self._table()[0, :, 0]
        self._shape_of_column = tags.round().long().cpu() - 1

    def set(self, static: Tensor, sliding: Tensor) -> None:
        table = self._table()
        static, sliding = (values[:, self._shape_of_column].to(table.device) for values in (static, sliding))
        if self._engine == "newton":
            from newton import ModelFlags

            table.copy_((static + sliding) / 2)
            self._physics_manager.add_model_change(ModelFlags.SHAPE_PROPERTIES)
            return
        table[..., 0], table[..., 1] = static, sliding
        materials = wp.from_torch(table.contiguous())
        robots = wp.from_torch(torch.arange(len(table), dtype=torch.int32, device=table.device))
        if self._engine == "ovphysx":
            from isaaclab_ov.tensor_types import SHAPE_FRICTION_AND_RESTITUTION

            self._view.set_attribute(SHAPE_FRICTION_AND_RESTITUTION, materials, indices=robots)
        else:
            self._view.set_material_properties(materials, robots)

    def _table(self) -> Tensor:
        """Newton: a live (robots, shapes) view. PhysX: a (robots, shapes, 3) copy of static, sliding, restitution."""
        if self._engine == "newton":
            return wp.to_torch(self._view.get_attribute("shape_material_mu", self._physics_manager.get_model()))[:, 0]
        if self._engine == "ovphysx":
            from isaaclab_ov.tensor_types import SHAPE_FRICTION_AND_RESTITUTION

            return wp.to_torch(self._view.get_attribute(SHAPE_FRICTION_AND_RESTITUTION))
        return wp.to_torch(self._view.get_material_properties())

"""Settings of one term. Keys other than those declared here are parameters of its function."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from pydantic import ConfigDict, JsonValue, NonNegativeFloat, PositiveFloat
from torch import Tensor

from wheelleg_gym.config.extensions import resolve
from wheelleg_gym.config.settings import Settings
from wheelleg_gym.config.validation import suggest
from wheelleg_gym.errors import InputError
from wheelleg_gym.task.terms import catalog
from wheelleg_gym.task.terms.parameters import check_parameters


class TermConfig(Settings):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, JsonValue]
    built_in: ClassVar[Mapping[str, catalog.Entry]]

    function: str | None = None  # a built-in name or `module:function`; by default the term's own name

    @property
    def is_custom(self) -> bool:
        return ":" in (self.function or "")

    def load(self, name: str, section: str) -> tuple[Callable[..., Tensor], dict[str, Any]]:
        """The function and its checked parameters. A custom term's module is imported."""
        reference = self.function or name
        if self.is_custom:
            entry = catalog.Entry(resolve(reference))
        elif reference in self.built_in:
            entry = self.built_in[reference]
        else:
            raise InputError(
                f"{section}.{name}: there is no built-in term {reference!r} (for your own, add "
                f"`function: module:function`); {suggest(reference, self.built_in)}"
            )
        given = {**entry.presets, **self.__pydantic_extra__}
        return entry.function, check_parameters(entry.function, given, f"{section}.{name}", type(self).model_fields)


class RewardConfig(TermConfig):
    built_in = catalog.REWARDS

    weight: float = 0.0  # 0 switches the term off; it must be given


class TerminationConfig(TermConfig):
    built_in = catalog.TERMINATIONS

    enabled: bool = True
    truncates: bool = False  # the episode is cut short through no fault of the robot's


class CriticTermConfig(TermConfig):
    built_in = catalog.OBSERVATIONS

    enabled: bool = True
    clip: PositiveFloat = 100.0


class PolicyTermConfig(CriticTermConfig):
    noise: NonNegativeFloat = 0.0  # uniform in +-noise, added before clipping
    scale: PositiveFloat = 1.0  # applied after clipping

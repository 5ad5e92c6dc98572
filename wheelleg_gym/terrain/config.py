"""The `terrain:` section. Lengths are in metres."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator

from wheelleg_gym.config.settings import Range, Settings

MAX_NODES = 64_000_000  # 256 MB of heights; the Smooth map has 5 million
MAX_BLOCKS = 16_000_000
MAX_HEIGHT = 1000.0
MIN_CELLS_PER_TILE = 8


def _plausible(ramp: tuple[float, float]) -> tuple[float, float]:
    if ramp[0] < 0 or ramp[1] > MAX_HEIGHT:
        raise ValueError(f"both values must lie in 0...{MAX_HEIGHT:g}; for a hollow, set inverted: true")
    return ramp


# A tile of difficulty d in 0...1 takes the value first + d * (second - first).
Ramp = Annotated[Range, AfterValidator(_plausible)]


class _Kind(Settings):
    name: str | None = Field(None, min_length=1)  # in logs, reports and pictures; by default the type
    proportion: NonNegativeFloat = 1.0  # of the columns, relative to the other kinds
    inverted: bool = False


class _RimmedKind(_Kind):
    rim: PositiveFloat = 0.25  # flat, at height 0, inside the tile's edge


class _TaperedKind(_RimmedKind):
    taper: NonNegativeFloat = 0.75  # heights fade to 0 over this distance inside the rim


class Flat(_Kind):
    type: Literal["flat"] = "flat"


class Sinusoid(_TaperedKind):
    type: Literal["sinusoid"] = "sinusoid"
    amplitude: Ramp = (0.10, 0.20)
    wavelength: Range = (1.0, 2.2)
    waves: int = Field(3, ge=1, le=100)

    @model_validator(mode="after")
    def _waves_have_length(self) -> Self:
        if self.wavelength[0] < 0.001:
            raise ValueError("wavelength must be at least 0.001, such as [1.0, 2.2]")
        return self


class RandomRough(_RimmedKind):
    type: Literal["random_rough"] = "random_rough"
    height: Ramp = (0.01, 0.16)  # the lowest node, and the highest at difficulty 1
    step: float = Field(0.01, ge=1e-6)


class Slope(_RimmedKind):
    type: Literal["slope"] = "slope"
    slope: Ramp = (0.0, 0.4)  # rise over run
    platform: NonNegativeFloat = 2.0


class Boxes(_Kind):
    type: Literal["boxes"] = "boxes"
    height: Ramp = (0.025, 0.2)
    width: float = Field(0.45, ge=0.01)
    platform: NonNegativeFloat = 2.0


class Stairs(_RimmedKind):
    type: Literal["stairs"] = "stairs"
    height: Ramp = (0.05, 0.23)  # of one step
    tread: float = Field(0.3, ge=0.01)
    platform: NonNegativeFloat = 3.0
    rim: float = Field(1.0, ge=0.01)


class Function(_TaperedKind):
    """Heights from `function(x, y, difficulty, rng, **parameters)`."""

    type: Literal["function"] = "function"
    function: str = Field(pattern=r"^[\w.]+:\w+$")
    parameters: dict[str, JsonValue] = Field(default_factory=dict)


class HeightMap(_TaperedKind):
    """A 2-D `.npy` array of heights, first axis along x, stretched over each tile inside its rim."""

    type: Literal["height_map"] = "height_map"
    file: str
    scale: Ramp = (1.0, 1.0)


FieldKind = Sinusoid | RandomRough | Slope | Function | HeightMap
BlockKind = Boxes | Stairs
Kind = Flat | FieldKind | BlockKind


def kind_name(kind: Kind) -> str:
    return kind.name or ("inverted_" if kind.inverted else "") + kind.type


class TerrainConfig(Settings):
    """A grid of square tiles, harder from row to row. With no kinds the ground is an endless plane."""

    kinds: tuple[Annotated[Kind, Field(discriminator="type")], ...] = ()
    rows: int = Field(10, ge=1, le=256)
    columns: int = Field(20, ge=1, le=256)
    tile_size: float = Field(8.0, gt=0, le=1000)
    border: float = Field(2.0, ge=0, le=1000)
    horizontal_resolution: float = Field(0.05, ge=0.001)
    vertical_resolution: float = Field(0.005, ge=1e-6)
    seed: NonNegativeInt = 0

    @property
    def is_plane(self) -> bool:
        return not self.kinds

    @property
    def cells_per_tile(self) -> int:
        return round(self.tile_size / self.horizontal_resolution)

    @model_validator(mode="after")
    def _grid_is_possible(self) -> Self:
        cells = self.cells_per_tile
        if cells < MIN_CELLS_PER_TILE or abs(cells * self.horizontal_resolution - self.tile_size) > 1e-6:
            raise ValueError(
                f"tile_size {self.tile_size:g} must be a whole multiple, {MIN_CELLS_PER_TILE} or more, of "
                f"horizontal_resolution; {self.tile_size / max(cells, MIN_CELLS_PER_TILE):.9g} would work"
            )
        nodes = (self.rows * cells + 1) * (self.columns * cells + 1)
        if self.kinds and nodes > MAX_NODES:
            raise ValueError(
                f"the map would have {nodes:,} nodes and the limit is {MAX_NODES:,}; "
                "lower rows, columns or tile_size, or raise horizontal_resolution"
            )
        return self

    @model_validator(mode="after")
    def _kinds_fit_their_tiles(self) -> Self:
        if self.kinds and not any(kind.proportion for kind in self.kinds):
            raise ValueError("every kind has proportion 0; give one a positive proportion")
        for kind in self.kinds:
            room = self.tile_size - 2 * getattr(kind, "rim", 0.0)
            for setting in ("platform", "width"):
                if getattr(kind, setting, 0.0) >= room:
                    raise ValueError(
                        f"{kind_name(kind)} does not fit a tile of {self.tile_size:g} m; "
                        f"raise tile_size, or lower its {setting if room > 0 and hasattr(kind, setting) else 'rim'}"
                    )
        return self

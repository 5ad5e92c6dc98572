"""The checkpoint format. Reading one never runs code from the file."""

import io
import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, ValidationError
from torch import Tensor

from ppo import rsl_rl_format
from wheelleg_gym.errors import InputError

FORMAT_VERSION = 1
MAX_BYTES = 16 * 2**30


class Part(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True, frozen=True, allow_inf_nan=False)


class AdamState(Part):
    step: NonNegativeInt
    exp_avg: dict[str, Tensor]  # by parameter name
    exp_avg_sq: dict[str, Tensor]


class RankState(Part):
    task: dict[str, Any]  # robots, curricula, statistics and the task's random streams
    generator: Tensor  # the stream of the action noise and the shuffling
    default_generator: Tensor | None = None  # PyTorch's own, from which a custom term may draw


class Checkpoint(Part):
    format_version: int = FORMAT_VERSION
    iteration: NonNegativeInt  # how many are complete
    task: dict[str, Any] | None  # `TaskSpec.to_dict`; RSL-RL's files have none
    agent: dict[str, Any]  # every setting; from RSL-RL, only those that the weights imply
    overrides: dict[str, Any] = Field(default_factory=dict)  # what the user changed in the task's and agent's files
    commands: list[str] = Field(default_factory=list)  # that made it, oldest first
    weights: dict[str, Tensor]
    learning_rate: PositiveFloat | None = None
    adam: AdamState | None = None
    speed_stage: NonNegativeInt = 0  # of the speed curriculum, which another task takes over
    backend: str | None = None
    device_type: str | None = None
    compiled: bool = False  # compiled kernels round differently, so an exact resume must use them too
    ranks: list[RankState] = Field(default_factory=list)

    @property
    def task_name(self) -> str | None:
        return self.task.get("name") if self.task else None

    def compact(self) -> "Checkpoint":
        """Enough to run and to fine-tune: the layers in float16, without Adam's moments or the robots."""
        weights = {name: tensor.half() if ".linears." in name else tensor for name, tensor in self.weights.items()}
        return self.model_copy(update={"weights": weights, "adam": None, "ranks": [], "overrides": {}})

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        torch.save(self.model_dump(), buffer)
        return buffer.getvalue()


def read_checkpoint(path: Path) -> Checkpoint:
    """Read one of ours, or one of RSL-RL's."""
    data = _load(path)
    if rsl_rl_format.recognizes(data):
        data = rsl_rl_format.convert(data, path)
    elif not isinstance(data, dict) or "format_version" not in data:
        raise InputError(f"{path} is not a checkpoint of ppo.train or of RSL-RL; give a model_N.pt from either")
    elif not isinstance(data["format_version"], int) or data["format_version"] != FORMAT_VERSION:
        raise InputError(
            f"{path} has format {data['format_version']} and this release reads format {FORMAT_VERSION}; "
            "upgrade wheelleg-gym"
        )
    try:
        checkpoint = Checkpoint.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise damaged(path, f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    for name, tensor in checkpoint.weights.items():
        if not tensor.isfinite().all():
            raise damaged(path, f"{name} is not finite")
    if adam := checkpoint.adam:
        shapes = {name: tensor.shape for name, tensor in checkpoint.weights.items() if ".normalizer." not in name}
        for moments in (adam.exp_avg, adam.exp_avg_sq):
            if {name: tensor.shape for name, tensor in moments.items() if tensor.isfinite().all()} != shapes:
                raise damaged(path, "the optimiser's state does not fit the weights")
    return checkpoint


def damaged(path: Path, cause: str) -> InputError:
    return InputError(f"{path} is damaged ({cause}); copy it again or use an earlier checkpoint")


def _load(path: Path) -> Any:
    if path.suffix == ".onnx":
        raise InputError(f"{path} is an exported ONNX policy; give the model_N.pt that it came from")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than the limit of {MAX_BYTES // 2**30} GiB")
            if member := archive.testzip():  # torch.load does not verify checksums
                raise damaged(path, f"wrong checksum in {member}")
            if any(name.endswith("/constants.pkl") for name in archive.namelist()):
                raise InputError(f"{path} is an exported TorchScript policy; give the model_N.pt that it came from")
        return torch.load(path, map_location="cpu", weights_only=True)
    except InputError:
        raise
    except PermissionError:
        raise InputError(f"there is no permission to read {path}") from None
    except pickle.UnpicklingError:
        raise InputError(
            f"{path} holds more than tensors and plain values, and opening it could run code; "
            "give a model_N.pt from ppo.train or RSL-RL"
        ) from None
    except Exception:  # zipfile and torch raise many types for a bad file
        raise damaged(path, "cut short, or not a PyTorch file") from None

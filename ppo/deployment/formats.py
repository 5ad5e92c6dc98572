"""The actor as ONNX and as TorchScript, each with its metadata, and how each is run."""

import io
import json
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnxruntime
import torch
from onnx import TensorProto, checker, helper, numpy_helper
from torch import Tensor, nn
from torch.jit._script import script  # PyTorch 2.16 no longer offers these two in torch.jit itself
from torch.jit._serialization import load as load_torchscript

from ppo.algorithm.networks import Normalizer

# Old on purpose: the runtimes on robots' computers lag by years.
OPSET, IR_VERSION = 13, 7
ACTIVATIONS = {nn.ELU: "Elu", nn.ReLU: "Relu", nn.Tanh: "Tanh"}


def to_onnx(actor: nn.Sequential, metadata: Mapping[str, Any]) -> bytes:
    """A chain of operators, written directly: PyTorch's own exporter takes seconds to start."""
    operators = [operator for module in actor for operator in _operators(module)]
    results = ["obs", *(f"hidden_{index}" for index in range(1, len(operators))), "actions"]
    nodes = []
    constants: list[TensorProto] = []
    for index, (kind, operands) in enumerate(operators):
        names = [f"constant_{index}_{place}" for place in range(len(operands))]
        constants += map(numpy_helper.from_array, (operand.numpy() for operand in operands), names)
        nodes.append(helper.make_node(kind, [results[index], *names], [results[index + 1]]))
    linears = [module for module in actor if isinstance(module, nn.Linear)]
    source = helper.make_tensor_value_info("obs", TensorProto.FLOAT, ["batch", linears[0].in_features])
    result = helper.make_tensor_value_info("actions", TensorProto.FLOAT, ["batch", linears[-1].out_features])
    model = helper.make_model(
        helper.make_graph(nodes, "policy", [source], [result], constants),
        producer_name="wheelleg-gym",
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
    )
    helper.set_model_props(model, {key: json.dumps(value, allow_nan=False) for key, value in metadata.items()})
    checker.check_model(model, full_check=True)
    return model.SerializeToString()


def _operators(module: nn.Module) -> list[tuple[str, list[Tensor]]]:
    if isinstance(module, Normalizer):
        return [("Sub", [module.mean]), ("Div", [module.std + module.floor])]
    if isinstance(module, nn.Linear):
        return [("Gemm", [module.weight.T, module.bias])]
    return [(ACTIVATIONS[type(module)], [])]


def run_onnx(content: bytes, observations: np.ndarray) -> np.ndarray:
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    return session.run(None, {"obs": observations})[0]


def to_torchscript(actor: nn.Sequential, metadata: Mapping[str, Any]) -> bytes:
    with _ignoring_deprecation():
        return script(actor).save_to_buffer(_extra_files={"contract.json": json.dumps(metadata)})


def run_torchscript(content: bytes, observations: np.ndarray) -> np.ndarray:
    with _ignoring_deprecation(), torch.no_grad():
        return load_torchscript(io.BytesIO(content))(torch.from_numpy(observations)).numpy()


def _ignoring_deprecation() -> warnings.catch_warnings:
    """PyTorch advises against TorchScript, but it is what LibTorch controllers load."""
    return warnings.catch_warnings(action="ignore")

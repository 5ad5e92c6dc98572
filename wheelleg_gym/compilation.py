"""Fusing a function's small kernels with Inductor, the compiler behind `torch.compile`."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._subclasses import FakeTensor, FakeTensorMode
from torch.fx import Graph, GraphModule, Node
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import _disable_current_modes

Backend = Callable[[GraphModule, list[Tensor]], Callable[..., Sequence[Tensor]]]

OPTIONS: dict[str, Any] = {
    # Otherwise reductions are chosen by timing them, and a seed would not decide the result.
    "deterministic": True,
    # On rows this short a kernel's launch costs more than its work, so make as few as possible.
    "aggressive_fusion": True,
    "max_fusion_size": 512,
    "score_fusion_memory_threshold": 0,
    "combo_kernels": True,
    "combo_kernels_pointwise_only": True,
    "combo_kernel_allow_mixed_sizes": 2,
    # These take seconds and find nothing here.
    "pattern_matcher": False,
    "use_joint_graph_passes": False,
    "triton.autotune_at_compile_time": False,
    # Inductor's own random numbers need those passes, and a custom term may draw some.
    "fallback_random": True,
}


def inductor(graph: GraphModule, inputs: list[Tensor], **options: Any) -> Callable[..., Sequence[Tensor]]:
    from torch._inductor import standalone_compile
    from torch._inductor.runtime.cache_dir_utils import triton_cache_dir

    if inputs[0].is_cuda:  # Inductor sets this only when it compiles, so other kernels would miss their cache once
        os.environ.setdefault("TRITON_CACHE_DIR", triton_cache_dir(inputs[0].device.index))
    patches = {"config_patches": OPTIONS | options}
    return standalone_compile(graph, [*inputs], dynamic_shapes="from_example_inputs", options=patches)


class Compiled[T]:
    """Calls a function of tensors as one compiled graph, which is traced at the first call with each set of shapes.

    As in a CUDA graph, its Python runs only then, and the other tensors that it uses must be updated in place. Unlike
    `torch.compile`, this traces in a fraction of a second and can hold a forward pass together with its backward pass.
    """

    def __init__(self, function: Callable[..., T], backend: Backend = inductor) -> None:
        self._function, self._backend = function, backend
        self._versions: dict[tuple[object, ...], Callable[[list[Tensor]], T]] = {}

    def __call__(self, *arguments: Any) -> T:
        return self.bind(*arguments)()

    def bind(self, *arguments: Any) -> Callable[[], T]:
        """The call, compiled but not yet made. A failure to compile has changed no tensor."""
        tensors, structure = pytree.tree_flatten(arguments)
        key = tuple((tensor.shape, tensor.stride(), tensor.dtype) for tensor in tensors)
        if key not in self._versions:
            self._versions[key] = torch.no_grad()(self._compile(tensors, structure))
        return partial(self._versions[key], tensors)

    def _compile(self, examples: list[Tensor], structure: pytree.TreeSpec) -> Callable[[list[Tensor]], T]:
        from torch.fx.experimental.proxy_tensor import make_fx
        from torch.fx.experimental.symbolic_shapes import ShapeEnv

        stand_ins = _StandIns(FakeTensorMode(shape_env=ShapeEnv(), static_shapes=True))
        result_structure: Any = None

        def flat(*tensors: Tensor) -> list[Tensor]:
            nonlocal result_structure
            with stand_ins:
                result = self._function(*pytree.tree_unflatten(tensors, structure))
            leaves, result_structure = pytree.tree_flatten(() if result is None else result)
            return leaves

        grad = torch.is_grad_enabled()
        with torch.inference_mode(False), torch.set_grad_enabled(grad):
            fakes = [stand_ins.mode.from_tensor(example.detach()) for example in examples]
            with stand_ins.mode:
                traced = make_fx(flat)(*fakes)
            graph, held = _lift_held_tensors(traced, stand_ins.originals)
            with torch.no_grad():
                compiled = self._backend(graph, [*held, *examples])
        return lambda tensors: pytree.tree_unflatten(compiled(*held, *tensors), result_structure)


class _StandIns(TorchFunctionMode):
    """Swaps each real tensor that a function reaches for one without data, so that tracing changes nothing."""

    def __init__(self, mode: FakeTensorMode) -> None:
        super().__init__()
        self.mode = mode
        self.originals: dict[Tensor, Tensor] = {}

    def __torch_function__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        args, kwargs = pytree.tree_map_only(Tensor, self._swap, (args, kwargs or {}))
        return func(*args, **kwargs)

    def _swap(self, tensor: Tensor) -> Tensor:
        if isinstance(tensor, FakeTensor):
            return tensor
        with _disable_current_modes():
            fake = self.mode.from_tensor(tensor)
        self.originals[fake] = tensor
        return fake


def _lift_held_tensors(traced: GraphModule, originals: dict[Tensor, Tensor]) -> tuple[GraphModule, list[Tensor]]:
    """A trace takes the tensors that the function reached by itself for constants. Make them the first inputs."""
    graph = Graph()
    inputs: dict[Tensor, Node] = {}
    copies: dict[Node, Node] = {}
    for node in traced.graph.find_nodes(op="get_attr"):
        tensor = getattr(traced, node.target)
        if tensor not in inputs:
            inputs[tensor] = graph.placeholder(f"held_{len(inputs)}")
        copies[node] = inputs[tensor]
    graph.output(graph.graph_copy(traced.graph, copies))
    for node in graph.nodes:
        node.meta.clear()  # the compiler makes stand-ins of its own
    return GraphModule({}, graph), [originals.get(tensor, tensor).detach() for tensor in inputs]

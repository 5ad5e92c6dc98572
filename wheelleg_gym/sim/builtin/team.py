"""The threads that share one robot: several lanes of a warp on a GPU, and a single one on a CPU."""

import ctypes
from typing import Any

import warp as wp

WARP_THREADS = 32  # a block is one warp, so its teams need not wait for each other
ALIGNMENT = 16  # bytes that a GPU reads from shared memory at once, if they start at a multiple of this


@wp.struct
class Team:
    lane: int  # this thread's
    lanes: int  # a power of two


@wp.func_native("#ifdef __CUDA_ARCH__\n__syncwarp();\n#endif\n")
def wait_for_team() -> None:
    """After this, each lane sees what the others wrote before it."""


def aligned_struct(fields: type) -> Any:
    """`wp.struct`, padded so that each in an array is aligned."""
    if missing := -ctypes.sizeof(wp.struct(fields).ctype) % ALIGNMENT:
        fields.__annotations__["padding"] = wp.types.vector(missing // 4, float)
    return wp.struct(fields)


def memory_for(count: int, struct: Any) -> Any:
    """A vector type to lay an array of structs over. Warp 1.17's `zeros` writes its array three times."""
    return wp.types.vector(count * ctypes.sizeof(struct.ctype) // 4, float)


def shared_memory(struct: Any, count: int, lanes: int) -> wp.Function:
    """A function that gives the address of the calling team's own structs, in a GPU's shared memory."""
    words = count * ctypes.sizeof(struct.ctype) // 4

    @wp.func_native(
        f"__shared__ __align__({ALIGNMENT}) float memory[{WARP_THREADS // lanes}][{words}];"
        f"return (wp::uint64)memory[threadIdx.x / {lanes}];"
    )
    def address() -> wp.uint64: ...

    return address

"""One control step, as each kind of device runs it best. Both call the same stages."""

import ctypes
import functools
from collections.abc import Callable

import warp as wp

from wheelleg_gym.kernels import FAST_CPU_OPTIONS, BatchLaunch, compile_in_background
from wheelleg_gym.sim.builtin.advance import make_advance
from wheelleg_gym.sim.builtin.collision import Found, collide
from wheelleg_gym.sim.builtin.data import Model, Robots
from wheelleg_gym.sim.builtin.team import WARP_THREADS, Team, shared_memory
from wheelleg_gym.sim.protocol import Scene
from wheelleg_gym.terrain.ground import Ground

# Threads that share a collider, and a robot, on a GPU. A robot too large for a block's shared memory gets more.
COLLIDER_LANES, ROBOT_LANES = 2, 8
SHARED_BYTES = 46 * 1024  # that a block may declare on any GPU, less what Warp takes
COLLIDER_BLOCKS = 12  # on a multiprocessor at once, which limits the registers of each
# CUDA's fast maths only shortens division, roots and sines.
_cuda_kernel = functools.partial(
    wp.kernel, module="unique", enable_backward=False, grid_stride=False, module_options={"fast_math": True}
)
_cpu_kernel = wp.kernel(module="unique", enable_backward=False, module_options=FAST_CPU_OPTIONS)
_found_by_team = shared_memory(Found, COLLIDER_LANES, COLLIDER_LANES)


@functools.cache
def _whole_step_kernel(num_joints: int, depth: int) -> wp.Kernel:
    Workspace, advance = make_advance(num_joints, depth)

    @_cpu_kernel
    def whole_step(first: int, model: Model, ground: Ground, robots: Robots) -> None:
        robot, alone, work, memory = first + wp.tid(), Team(0, 1), Workspace(), Found()
        found = wp.array(ptr=wp.address_of(memory), shape=(1,), dtype=Found)
        for substep in range(model.substeps):
            for collider in range(model.colliders.shape[0]):
                collide(model, ground, robots, robot, collider, alone, found)
            advance(model, robots, robot, substep, alone, work)

    return whole_step


@_cuda_kernel(launch_bounds=(WARP_THREADS, COLLIDER_BLOCKS))
def _collide_all(first: int, model: Model, ground: Ground, robots: Robots) -> None:
    """The last colliders start first, as they are the wheels of most robots and take longest."""
    from_last, index, lane = wp.tid()
    found = wp.array(ptr=_found_by_team(), shape=(COLLIDER_LANES,), dtype=Found)
    collider = model.colliders.shape[0] - 1 - from_last
    collide(model, ground, robots, first + index, collider, Team(lane, COLLIDER_LANES), found)


@functools.cache
def _advance_kernel(num_joints: int, depth: int) -> tuple[wp.Kernel, int]:
    """With its threads for each robot."""
    Workspace, advance = make_advance(num_joints, depth)
    lanes = ROBOT_LANES
    while WARP_THREADS // lanes * ctypes.sizeof(Workspace.ctype) > SHARED_BYTES:
        lanes *= 2
    workspace_of_team = shared_memory(Workspace, 1, lanes)

    @_cuda_kernel()
    def advance_all(first: int, model: Model, robots: Robots, substep: int) -> None:
        thread, work = wp.tid(), wp.array(ptr=workspace_of_team(), shape=(1,), dtype=Workspace)
        advance(model, robots, first + thread // lanes, substep, Team(thread % lanes, lanes), work[0])

    return advance_all, lanes


def step_launches(scene: Scene, model: Model, ground: Ground, robots: Robots) -> list[Callable[[], None]]:
    """A CPU takes one robot through all its substeps while it is in cache.

    A GPU gives a team of threads to each collider, and then one to each robot.
    """
    num_joints, num_colliders = len(scene.robot.model.joints), len(scene.robot.model.shapes)
    depth = max(map(len, scene.robot.model.chains))
    depth += depth % 2  # fewer kernels to compile, and rows that suit vector registers
    bind = functools.partial(BatchLaunch, num_envs=scene.num_envs, device=scene.device, block=WARP_THREADS)
    if scene.device.type == "cpu":
        return [bind(_whole_step_kernel(num_joints, depth), [model, ground, robots])]
    advance_all, lanes = _advance_kernel(num_joints, depth)
    for kernel in (advance_all, _collide_all) if num_colliders else (advance_all,):
        compile_in_background(kernel, scene.device, WARP_THREADS)
    collisions = bind(_collide_all, [model, ground, robots], grid=lambda count: (num_colliders, count, COLLIDER_LANES))
    launches: list[Callable[[], None]] = []
    for substep in range(scene.config.substeps):
        if num_colliders:
            launches.append(collisions)
        launches.append(bind(advance_all, [model, robots, substep], grid=lambda count: count * lanes))
    return launches

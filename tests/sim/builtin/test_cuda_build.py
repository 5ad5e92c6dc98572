"""Warp compiles for CUDA without a GPU, so a machine that cannot run the GPU's own kernels still builds them."""

from concurrent.futures import ThreadPoolExecutor

import warp as wp
from support.environments import needs_cuda_compiler

from wheelleg_gym.kernels import start_warp
from wheelleg_gym.sim.builtin import step

HOPPER = 90


@needs_cuda_compiler
def test_the_physics_kernels_compile_for_a_gpu(tmp_path):
    start_warp()
    advance, _ = step._advance_kernel(num_joints=8, depth=2)

    def machine_code(kernel):
        folder = tmp_path / kernel.func.__name__
        wp.compile_aot_module(kernel.module, arch=HOPPER, module_dir=folder, use_ptx=False)
        (binary,) = folder.glob("*.cubin")
        return binary.read_bytes()

    with ThreadPoolExecutor() as pool:
        advancing, colliding = pool.map(machine_code, (advance, step._collide_all))
    assert b"advance_all" in advancing
    assert b"collide_all" in colliding

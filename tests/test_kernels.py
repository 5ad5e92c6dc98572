import ctypes
import signal
import sys
import time

import torch
import warp as wp
from support.environments import needs_cuda_compiler
from support.training import processes

from wheelleg_gym import kernels

CPU = torch.device("cpu")


@wp.kernel
def invert(first: int, matrices: wp.array(dtype=wp.mat44)):
    matrices[first + wp.tid()] = wp.inverse(matrices[first + wp.tid()])


def set_a_handler_while_cuda_code_compiles(folder):
    """Exits with 3 if SIGTERM reaches it. Compiling ahead of time needs no GPU."""
    kernels.start_warp()
    before = ctypes.pythonapi.PyOS_getsig(signal.SIGTERM)
    compiling = kernels._thread_pool(2).submit(wp.compile_aot_module, invert.module, arch=90, module_dir=folder)
    kernels._compiling[invert, CPU] = compiling
    while ctypes.pythonapi.PyOS_getsig(signal.SIGTERM) == before and not compiling.done():
        time.sleep(0.001)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(3))
    kernels.BatchLaunch(invert, [kernels.as_warp(torch.eye(4)[None], wp.mat44)], 1, CPU)()
    signal.raise_signal(signal.SIGTERM)


@needs_cuda_compiler
def test_a_signal_handler_outlasts_a_compilation_in_the_background(tmp_path):
    process = processes.Process(target=set_a_handler_while_cuda_code_compiles, args=(tmp_path,))
    process.start()
    process.join()
    assert process.exitcode == 3

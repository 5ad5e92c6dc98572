"""The built-in simulator: Warp kernels for CPU and CUDA."""

"""A policy as ONNX and TorchScript, with its control contract."""

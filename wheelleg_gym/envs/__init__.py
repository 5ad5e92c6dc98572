"""The task behind the Gymnasium, TorchRL and Isaac Lab interfaces."""

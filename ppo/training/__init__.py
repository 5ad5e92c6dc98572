"""What surrounds the iterations of `ppo.train`: the loop, the run folder, logs, progress and signals."""

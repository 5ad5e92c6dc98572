"""One of our simulators, without the task."""

from contextlib import closing

import torch

from benchmarks.measure import bytes_held, median_seconds
from benchmarks.motion import WARM_UP_STEPS, liveliness, record_motion
from benchmarks.trial import Figures, Trial
from wheelleg_gym.acceleration import Graphed
from wheelleg_gym.build import load_task, make_scene, make_simulator


def physics(trial: Trial, backend: str) -> Figures:
    spec = load_task(trial.task, trial.overrides)
    scene = make_scene(spec, trial.num_envs, trial.device)
    everyone = torch.ones(trial.num_envs, dtype=torch.bool, device=scene.device)
    before = bytes_held(scene.device)
    with closing(make_simulator(scene, backend)) as sim:
        memory = bytes_held(scene.device) - before
        motion = record_motion(trial, spec)
        step = Graphed(sim.step, scene.device, enabled=sim.capturable)

        def replay() -> None:
            for position, velocity in zip(motion.position_targets, motion.velocity_targets, strict=True):
                sim.set_targets(position, velocity)
                step()

        sim.reset(everyone, motion.start)
        for _ in range(WARM_UP_STEPS):
            step()
        seconds = median_seconds(trial, replay, rewind=lambda: sim.reset(everyone, motion.start))
        figures = {"steps_per_second": trial.steps * trial.num_envs / seconds, "bytes": memory}
        return figures | liveliness(sim.state.root_lin_vel_b, sim.state.root_quat_w)

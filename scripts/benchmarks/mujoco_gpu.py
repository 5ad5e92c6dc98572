"""MuJoCo Warp, with a whole control step as one CUDA graph. It also runs on a CPU, far too slowly to compare."""

from collections.abc import Callable

import mujoco
import mujoco_warp as mjw
import numpy as np
import warp as wp

from benchmarks.measure import bytes_held, median_seconds, report_stage, seconds_of
from benchmarks.mujoco_scene import compile_model, mujoco_liveliness, record_mujoco_motion
from benchmarks.trial import Figures, Trial
from wheelleg_gym.build import load_task
from wheelleg_gym.resources import choose_device

CONTACTS_PER_COLLIDER = 4  # the most that it makes with a height field
MOST_CONTACTS = 24  # of one robot: its wheels and a fallen body
ROWS_PER_CONTACT, ROWS_PER_JOINT = 4, 2  # a friction pyramid; a limit and dry friction


def physics(trial: Trial, spheres: bool) -> Figures:
    spec, device = load_task(trial.task, trial.overrides), choose_device(trial.device)
    source = compile_model(spec, spheres)
    with wp.ScopedDevice(str(device)):
        before = bytes_held(device)
        model, data = _upload(source, trial.num_envs)
        # Before the motion is recorded, which may have to wait for the lock.
        report_stage(trial, "compiling kernels, which takes a minute the first time")
        mjw.step(model, data)
        memory = bytes_held(device) - before

        report_stage(trial, "recording the motion")
        motion = record_mujoco_motion(trial, spec, source)
        qpos, qvel = wp.array(motion.qpos, dtype=float), wp.array(motion.qvel, dtype=float)
        controls = [wp.array(control.astype(np.float32), dtype=float) for control in motion.controls]

        def rewind() -> None:
            wp.copy(data.qpos, qpos)
            wp.copy(data.qvel, qvel)
            data.qacc_warmstart.zero_()
            data.overflow.zero_()

        def control_step() -> None:
            for _ in range(spec.config.sim.substeps):
                mjw.step(model, data)

        def replay() -> None:
            for control in controls:
                wp.copy(data.ctrl, control)
                step()

        report_stage(trial, "capturing a step")
        rewind()
        step = _captured(control_step) if device.type == "cuda" else control_step
        report_stage(trial, f"a first step took {seconds_of(trial, step):.3f} s; timing")
        seconds = median_seconds(trial, replay, rewind)
    # The share of robots for which it dropped work that did not fit, which only flatters its speed.
    unconverged = mjw.OverflowType.ITERATIONS | mjw.OverflowType.LS_ITERATIONS
    overflowed = float(np.mean(data.overflow.numpy() & ~int(unconverged) != 0))
    figures = {"steps_per_second": trial.steps * trial.num_envs / seconds, "bytes": memory, "overflowed": overflowed}
    return figures | mujoco_liveliness(data.qpos.numpy(), data.qvel.numpy())


def _upload(source: mujoco.MjModel, num_envs: int) -> tuple[mjw.Model, mjw.Data]:
    colliders = source.ngeom - 1
    # Its kernels are sized by these, so roomy ones would slow it. Every collider takes a slot in the broad phase.
    contacts = max(min(CONTACTS_PER_COLLIDER * colliders, MOST_CONTACTS), colliders)
    rows = ROWS_PER_CONTACT * contacts + ROWS_PER_JOINT * source.nu
    model = mjw.put_model(source)
    model.opt.warn_overflow = False  # printing from kernels would be timed; overflows are counted instead
    return model, mjw.make_data(source, nworld=num_envs, nconmax=contacts, njmax=rows)


def _captured(work: Callable[[], None]) -> Callable[[], None]:
    with wp.ScopedCapture() as capture:
        work()
    return lambda: wp.capture_launch(capture.graph)

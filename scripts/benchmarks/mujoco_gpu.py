"""MuJoCo Warp, with a whole control step as one CUDA graph. It also runs on a CPU, far too slowly to compare."""

from collections.abc import Callable

import mujoco_warp as mjw
import numpy as np
import warp as wp

from benchmarks.measure import bytes_held, median_seconds
from benchmarks.mujoco_scene import make_mujoco_scene, mujoco_liveliness
from benchmarks.trial import Figures, Trial
from wheelleg_gym.resources import choose_device

CONTACTS_PER_COLLIDER = 4  # the most that it makes with a height field
MOST_CONTACTS = 24  # of one robot: its wheels and a fallen body
ROWS_PER_CONTACT, ROWS_PER_JOINT = 4, 2  # a friction pyramid; a limit and dry friction


def physics(trial: Trial, spheres: bool) -> Figures:
    scene, device = make_mujoco_scene(trial, spheres), choose_device(trial.device)
    colliders = scene.model.ngeom - 1
    # Its kernels are sized by these, so roomy ones would slow it. Every collider takes a slot in the broad phase.
    contacts = max(min(CONTACTS_PER_COLLIDER * colliders, MOST_CONTACTS), colliders)
    rows = ROWS_PER_CONTACT * contacts + ROWS_PER_JOINT * scene.model.nu
    with wp.ScopedDevice(str(device)):
        qpos, qvel = wp.array(scene.qpos, dtype=float), wp.array(scene.qvel, dtype=float)
        controls = [wp.array(control.astype(np.float32), dtype=float) for control in scene.controls]
        before = bytes_held(device)
        model = mjw.put_model(scene.model)
        model.opt.warn_overflow = False  # printing from kernels would be timed; overflows are counted instead
        data = mjw.make_data(scene.model, nworld=trial.num_envs, nconmax=contacts, njmax=rows)

        def rewind() -> None:
            wp.copy(data.qpos, qpos)
            wp.copy(data.qvel, qvel)
            data.qacc_warmstart.zero_()

        def control_step() -> None:
            for _ in range(scene.substeps):
                mjw.step(model, data)

        rewind()
        mjw.step(model, data)  # compiles
        step = _captured(control_step) if device.type == "cuda" else control_step
        step()
        memory = bytes_held(device) - before

        def replay() -> None:
            for control in controls:
                wp.copy(data.ctrl, control)
                step()

        seconds = median_seconds(trial, replay, rewind)
    # The share of robots for which it dropped work that did not fit, which only flatters its speed.
    unconverged = mjw.OverflowType.ITERATIONS | mjw.OverflowType.LS_ITERATIONS
    overflowed = float(np.mean(data.overflow.numpy() & ~int(unconverged) != 0))
    figures = {"steps_per_second": trial.steps * trial.num_envs / seconds, "bytes": memory, "overflowed": overflowed}
    return figures | mujoco_liveliness(data.qpos.numpy(), data.qvel.numpy())


def _captured(work: Callable[[], None]) -> Callable[[], None]:
    with wp.ScopedCapture() as capture:
        work()
    return lambda: wp.capture_launch(capture.graph)

"""Start Isaac Lab for our own commands. Importing this module does not need it."""

import importlib.util
import sys
from contextlib import ExitStack, redirect_stdout

from wheelleg_gym.errors import InputError
from wheelleg_gym.sim.protocol import Scene, Simulator

# Never closed: Isaac Sim starts once per process, and closing it ends the process.
_RUNTIME = ExitStack()


def check_installed(package: str) -> None:
    """Isaac Lab itself, or one of its engines."""
    if importlib.util.find_spec(package) is None:
        remedy = 'under Python 3.12, run pip install ".[isaaclab]" in the wheelleg-gym checkout'
        if package == "isaacsim":
            remedy = "install the isaacsim extra with the command in docs/isaaclab.md"
        raise InputError(f"the isaaclab backend needs the package {package}; {remedy}")


def open_simulator(scene: Scene) -> Simulator:
    """Open a scene of its own in Isaac Lab, which the simulator's `close` closes."""
    check_installed(scene.config.isaaclab_physics)
    # Isaac Lab reports its progress on stdout, where our commands print their results.
    with redirect_stdout(sys.stderr):
        return _open(scene)


def _open(scene: Scene) -> Simulator:
    from isaaclab.app import launch_simulation
    from isaaclab.scene import InteractiveSceneCfg

    from wheelleg_gym.sim.isaaclab.config import ENV_SPACING, prepare, simulation_cfg

    sim_cfg = simulation_cfg(scene.config, str(scene.device))
    _RUNTIME.enter_context(launch_simulation(sim_cfg, {"device": sim_cfg.device}))

    # These load USD, which has to be Isaac Sim's own where that runs.
    from isaaclab.scene import InteractiveScene
    from isaaclab.sim import SimulationContext, use_stage

    from wheelleg_gym.sim.isaaclab.simulator import IsaacLabSimulator

    scene_cfg = InteractiveSceneCfg(num_envs=scene.num_envs, env_spacing=ENV_SPACING)
    prepare(sim_cfg, scene_cfg, scene)
    context = SimulationContext(sim_cfg)
    try:
        with use_stage(context.stage):
            world = InteractiveScene(scene_cfg)
            context.register_interactive_scene(world)
            context.reset()
        world.update(sim_cfg.dt)
        return IsaacLabSimulator(scene, world)
    except BaseException:
        SimulationContext.clear_instance()
        raise

"""The viewer's sliders, buttons and keys."""

from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any

import numpy as np
import viser

from ppo.viewer.placement import place_robots
from wheelleg_gym.render.live import LiveView

SLIDER_STEP = 0.05
KEY_PRESSES = 8  # from standing to the fastest command
PUSH_RATIO = 2.0  # to the hardest push of training
# The viewer's own keys, WASDQE and the arrows, move the camera.
KEYS = "I, K: faster, slower. J, L: left, right. O: stop. P: push."


class Controls:
    """The browser's events arrive on other threads, so they wait in a queue until `apply`."""

    def __init__(self, view: LiveView, title: str, kind: str, level: int) -> None:
        self._stage, self._task = view.stage, view.stage.task
        self._events: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._pushes = np.random.default_rng(0)
        self._held: tuple[float, ...] | None = None
        gui = view.server.gui
        gui.set_panel_label(title)
        with gui.add_folder("Drive"):
            self._add_drive(gui)
        with gui.add_folder("Scene"):
            self._add_scene(gui, kind, level)

    def apply(self) -> None:
        """Call between steps."""
        while not self._events.empty():
            self._events.get()()
        wanted = None if self.random.value else tuple(slider.value for slider in self._sliders.values())
        if wanted != self._held:
            self._held = wanted
            if wanted is None:
                self._task.clear_command()
            else:
                self._task.set_command(**dict(zip(self._sliders, wanted, strict=True)))

    def hold(self, **command: float) -> None:
        for name, slider in self._sliders.items():
            value = command.get(name, 0.0)
            slider.min, slider.max, slider.value = min(slider.min, value), max(slider.max, value), value
        self.random.value = False

    def _add_drive(self, gui: viser.GuiApi) -> None:
        commands = self._task.config.commands
        # viser's annotations make every `value` read-only, which none is.
        self.random: Any = gui.add_checkbox("Random", True, hint="The task's own commands, until you move a slider")
        self._sliders: dict[str, Any] = {}
        for name, label in {"vx": "Speed (m/s)", "vy": "Sideways (m/s)", "yaw_rate": "Turn (rad/s)"}.items():
            low, high = getattr(commands, name)
            steps = np.ceil(np.round(np.array([max(-low, 0), max(high, 0)]) / SLIDER_STEP, 6)).clip(min=0)
            low, high = (round(float(bound), 2) for bound in steps * (-SLIDER_STEP, SLIDER_STEP))
            slider = gui.add_slider(label, low, max(high, low + SLIDER_STEP), SLIDER_STEP, 0.0, visible=low < high)
            slider.on_update(self._queued(self._take_over))
            self._sliders[name] = slider
        buttons = gui.add_button_group("Robots", ("Stop", "Push", "Restart"))
        actions = {"Stop": self.hold, "Push": self.push, "Restart": self._place}
        buttons.on_click(lambda _: self._events.put(actions[buttons.value]))
        gui.add_html(f'<div style="padding: 0 1em 0.6em; font-size: 12px; color: #687180">{KEYS}</div>')
        keys: list[tuple[Any, str, Callable[[], object]]] = [
            ("I", "Faster", partial(self._nudge, "vx", 1)),
            ("K", "Slower", partial(self._nudge, "vx", -1)),
            ("J", "Turn left", partial(self._nudge, "yaw_rate", 1)),
            ("L", "Turn right", partial(self._nudge, "yaw_rate", -1)),
            ("O", "Stop", self.hold),
            ("P", "Push", self.push),
        ]
        for key, label, action in keys:
            gui.add_command(label, hotkey=key).on_trigger(self._queued(action))

    def _add_scene(self, gui: viser.GuiApi, kind: str, level: int) -> None:
        terrain, robots = self._task.terrain_curriculum, self._task.num_envs
        self.kind = gui.add_dropdown("Ground", terrain.kinds, initial_value=kind)
        self.level = gui.add_slider("Level", 0, max(terrain.levels - 1, 1), 1, level, visible=terrain.levels > 1)
        self.followed = gui.add_slider("Follow robot", 0, max(robots - 1, 1), 1, 0, visible=robots > 1)
        self.kind.on_update(self._queued(self._place))
        self.level.on_update(self._queued(self._place))
        self.followed.on_update(self._queued(self._follow))

    def _queued(self, action: Callable[[], object]) -> Callable[[Any], None]:
        return lambda _: self._events.put(action)

    def _take_over(self) -> None:
        self.random.value = False

    def _nudge(self, name: str, direction: int) -> None:
        slider = self._sliders[name]
        change = max(round(max(-slider.min, slider.max) / KEY_PRESSES / SLIDER_STEP), 1) * SLIDER_STEP
        slider.value = min(max(round(slider.value + direction * change, 2), slider.min), slider.max)
        self._take_over()

    def push(self) -> None:
        hardest = max(map(abs, self._task.config.randomization.push_velocity)) or self._task.robot.root_height
        angle = self._pushes.uniform(0, 2 * np.pi)
        self._task.push(PUSH_RATIO * hardest * np.array([np.cos(angle), np.sin(angle), 0.0]))

    def _place(self) -> None:
        level = _index(self.level.value, self._task.terrain_curriculum.levels)
        place_robots(self._task, self.kind.value, level)

    def _follow(self) -> None:
        self._stage.followed = _index(self.followed.value, self._task.num_envs)


def _index(value: float, count: int) -> int:
    return min(max(int(value), 0), count - 1)

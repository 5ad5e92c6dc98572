"""Pictures of a running task: frames without a display, and a live view in the browser."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wheelleg_gym.render.camera import Camera
    from wheelleg_gym.render.live import LiveView
    from wheelleg_gym.task.task import Task


def make_renderer(task: "Task", mode: str) -> "Camera | LiveView":
    """For one of Gymnasium's render modes. Either follows the first robot, and has `render` and `close`."""
    if mode == "human":
        from wheelleg_gym.render.live import LiveView

        return LiveView(task)
    from wheelleg_gym.render.camera import Camera

    return Camera(task)

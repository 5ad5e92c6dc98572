"""A live view in the browser, served on loopback."""

import contextlib
import io
import math
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import viser
from PIL import Image
from scipy.spatial.transform import Rotation
from trimesh import Trimesh
from trimesh.visual import TextureVisuals
from trimesh.visual.material import PBRMaterial

from wheelleg_gym.render.ground import Patch
from wheelleg_gym.render.look import GAMMA, SKY, SUN, Surface
from wheelleg_gym.render.plots import Plots
from wheelleg_gym.render.stage import Stage
from wheelleg_gym.task.task import Task

HOST, PORT = "127.0.0.1", 8080
DISTANCE = 7.0  # of the camera at first, in robot radii
REACH = 26.0  # of the ground that is drawn, in robot radii
SHORTEST_FRAME = 0.015  # s: a browser shows no more
MOST_LAG = 0.25  # s that a stall is made up for; more would look like fast motion


class _LocalServer(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """Never open viser's public tunnel, whatever a client asks."""


class LiveView:
    """The world moves under the followed robot, which leaves the camera to the user."""

    def __init__(self, task: Task, port: int = PORT) -> None:
        self.stage = stage = Stage(task)
        with contextlib.redirect_stdout(io.StringIO()):  # its banner
            self.server = server = _LocalServer(HOST, port, verbose=False)
        self.url = f"http://{HOST}:{server.get_port()}"
        server.gui.configure_theme(
            control_width="large", show_logo=False, show_share_button=False, brand_color=(222, 104, 30)
        )
        server.gui.set_panel_label("wheelleg-gym")
        self.plots = Plots(server.gui, task)
        self._light()
        self._world = server.scene.add_frame("/world", show_axes=False)
        wxyzs, positions = _wxyzs_and_positions(stage.update())
        self._links = {
            link: server.scene.add_batched_meshes_trimesh(
                f"/link{link}", _trimesh(surface), wxyzs[:, link], positions[:, link] - stage.focus_w, lod="off"
            )
            for link, surface in stage.links.items()
        }
        server.initial_camera.position = stage.eye(stage.heading, DISTANCE)
        server.initial_camera.look_at = (0.0, 0.0, 0.0)
        server.initial_camera.fov = math.radians(42)
        self._builder = ThreadPoolExecutor(1)  # a patch of ground takes longer to make than a step may
        self._patches: dict[Patch, Future[viser.GlbHandle]] = {}
        self._shown, self._due = -math.inf, time.monotonic()
        self._show()
        print(f"Watch at {self.url}", flush=True)

    def render(self) -> None:
        """Show the step that has just been taken, and wait until the next one is due in real time."""
        self.plots.record(self.stage.followed)
        if time.monotonic() - self._shown >= SHORTEST_FRAME:
            self._show()
        now = time.monotonic()
        self._due = max(self._due + self.stage.task.dt, now - MOST_LAG)
        time.sleep(max(self._due - now, 0.0))

    def close(self) -> None:
        self._builder.shutdown(cancel_futures=True)
        with contextlib.redirect_stdout(io.StringIO()):
            self.server.stop()

    def _light(self) -> None:
        scene, reach = self.server.scene, REACH * self.stage.robot_radius
        scene.configure_default_lights(False)
        scene.configure_environment_map(None)
        scene.add_light_hemisphere("/sky", sky_color=(235, 243, 255), ground_color=(150, 150, 140), intensity=1.9)
        x, y, z = SUN
        scene.add_light_directional("/sun", color=(255, 247, 232), intensity=2.4, cast_shadow=True, position=(x, y, z))
        scene.set_background_image(np.full((2, 2, 3), SKY, np.uint8), "png")
        scene.configure_fog(0.45 * reach, 1.25 * reach, color=np.divide(SKY, 255) ** GAMMA)  # it is read as linear

    def _show(self) -> None:
        self._shown = time.monotonic()
        wxyzs, positions = _wxyzs_and_positions(self.stage.update())
        focus_w = self.stage.focus_w
        with self.server.atomic():
            self._world.position = -focus_w
            for link, handle in self._links.items():
                handle.batched_wxyzs = wxyzs[:, link]
                handle.batched_positions = (positions[:, link] - focus_w).astype(np.float32)
        self._lay_ground()

    def _lay_ground(self) -> None:
        stage, reach = self.stage, REACH * self.stage.robot_radius
        for patch in self._patches.keys() - stage.ground.near(stage.focus_w, 1.5 * reach):
            if self._patches[patch].cancel():
                del self._patches[patch]
            elif self._patches[patch].done():
                self._patches.pop(patch).result().remove()
        for patch in stage.ground.near(stage.focus_w, reach):
            if patch not in self._patches:
                self._patches[patch] = self._builder.submit(self._add_patch, patch)
            elif self._patches[patch].done():
                self._patches[patch].result()  # raises what went wrong in the other thread

    def _add_patch(self, patch: Patch) -> viser.GlbHandle:
        mesh = _trimesh(self.stage.ground.surface(patch), roughness=1.0)
        return self.server.scene.add_mesh_trimesh(f"/world/{patch[0]},{patch[1]}", mesh, cast_shadow=False)


def _wxyzs_and_positions(poses: np.ndarray) -> tuple[Any, Any]:
    wxyzs = Rotation.from_matrix(poses[..., :3, :3].reshape(-1, 3, 3)).as_quat(scalar_first=True)
    return wxyzs.reshape(*poses.shape[:2], 4).astype(np.float32), poses[..., :3, 3]


def _trimesh(surface: Surface, roughness: float = 0.55) -> Trimesh:
    image = Image.fromarray(np.rot90(surface.texture))  # u runs along its rows, and v up its columns
    material = PBRMaterial(baseColorTexture=image, metallicFactor=0.0, roughnessFactor=roughness)
    visual = TextureVisuals(surface.uv, material)
    return Trimesh(surface.vertices, surface.faces, vertex_normals=surface.normals, visual=visual, process=False)

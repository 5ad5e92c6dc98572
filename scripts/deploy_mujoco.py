"""Drive a robot in plain MuJoCo with an exported policy. `Controller` is the part to copy onto hardware."""

import argparse
import json
from collections import deque
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np
import onnxruntime

FRICTION = 0.75  # of the floor. MuJoCo has one coefficient; this is the middle of the packaged tasks' sliding range


class Controller:
    """Knows the robot only from the policy's metadata. Joint values are as the URDF has them, in `names` order."""

    def __init__(self, path: str) -> None:
        self.session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        metadata = self.session.get_modelmeta().custom_metadata_map
        self.contract = {key: json.loads(value) for key, value in metadata.items()}
        joints = self.contract["joints"]
        self.names = [joint["name"] for joint in joints]
        self.sign, self.default, self.scale, self.stiffness, self.damping = (
            np.array([joint[key] for joint in joints])
            for key in ("sign", "default_position", "action_scale", "stiffness", "damping")
        )
        self.limit = np.array([joint["effort_limit"] or np.inf for joint in joints])
        self.sets_speed = np.array([joint["mode"] == "velocity" for joint in joints])
        self.action = np.zeros(len(joints))
        self.frames: deque[np.ndarray] = deque(maxlen=self.contract["observation"]["history"])

    def observe(self, angle: np.ndarray, speed: np.ndarray, **sensors: np.ndarray) -> np.ndarray:
        """Call once every control period. `sensors` holds the other terms by their function, in the base frame."""
        values = {"joint_pos": self.sign * angle - self.default, "joint_vel": self.sign * speed, "actions": self.action}
        values |= sensors
        parts = [
            np.clip(values[term["function"]] * term.get("mask", 1), -term["clip"], term["clip"]) * term["scale"]
            for term in self.contract["observation"]["terms"]
        ]
        self.frames.extend([np.concatenate(parts)] * (1 if self.frames else self.contract["observation"]["history"]))
        return np.concatenate(self.frames, dtype=np.float32)

    def act(self, observation: np.ndarray) -> None:
        clip = self.contract["action_clip"]
        self.action = self.session.run(None, {"obs": observation[None]})[0][0].clip(-clip, clip)

    def torque(self, angle: np.ndarray, speed: np.ndarray) -> np.ndarray:
        """Call once every PD period."""
        clip, scaled = self.contract["action_clip"], self.scale * self.action
        angle_target = self.sign * np.where(self.sets_speed, self.default, self.default + scaled).clip(-clip, clip)
        speed_target = self.sign * np.where(self.sets_speed, scaled, 0.0).clip(-clip, clip)
        torque = self.stiffness * (angle_target - angle) + self.damping * (speed_target - speed)
        return torque.clip(-self.limit, self.limit)


def load_model(urdf: str, contract: dict) -> mujoco.MjModel:
    """The robot, free to move, on a floor. Its motors' armature and friction are not in a URDF."""
    robot = ElementTree.parse(urdf).getroot()
    if robot.find(".//origin[@quat_xyzw]") is not None:
        raise SystemExit(f"error: MuJoCo's importer ignores the quat_xyzw in {urdf}; write those origins with rpy")
    for link in robot.iter("link"):  # MuJoCo refuses many vendors' visuals, and nothing here is drawn
        link[:] = [element for element in link if element.tag != "visual"]
    moving = [joint["name"] for joint in contract["joints"]] + contract["passive_joints"]
    if absent := sorted(set(moving) - {element.get("name") for element in robot.findall("joint")}):
        raise SystemExit(f"error: {urdf} has no joint {absent[0]}; give the URDF that the policy was trained for")
    for element in robot.findall("joint"):
        if element.get("name") not in moving:  # training held it at zero
            element.set("type", "fixed")
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(robot, encoding="unicode"))
    spec.modelfiledir = f"{Path(urdf).absolute().parent}/"
    spec.option.timestep = contract["pd_period"]
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.worldbody.first_body().add_freejoint()
    for geom in spec.geoms:
        geom.conaffinity = 0  # as in training, links touch the ground and not each other
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), friction=(FRICTION, 0, 0), priority=1)
    model = spec.compile()
    for joint in contract["joints"]:
        motor = model.joint(joint["name"])
        motor.armature, motor.frictionloss, motor.damping = joint["armature"], joint["sliding_friction"], 0.0
    return model


def step(model: mujoco.MjModel, data: mujoco.MjData) -> None:
    """`mj_step`, without the lift that MuJoCo gives a sliding contact: it would make a skidding tyre skip."""
    mujoco.mj_step1(model, data)
    for row in data.contact.efc_address[data.contact.efc_address >= 0]:  # the normal, then two tangents
        data.efc_aref[row] -= FRICTION * np.hypot(*data.efc_aref[row + 1 : row + 3])
    mujoco.mj_step2(model, data)


def drive(policy: str, urdf: str, command: np.ndarray, seconds: float) -> np.ndarray:
    """Returns the forward speed and the yaw rate at each control step."""
    controller = Controller(policy)
    contract = controller.contract
    model = load_model(urdf, contract)
    data = mujoco.MjData(model)
    angles = [model.joint(name).qposadr[0] for name in controller.names]
    speeds = [model.joint(name).dofadr[0] for name in controller.names]
    data.qpos[angles], data.qpos[2] = controller.sign * controller.default, contract["root_height"] + 0.02
    mujoco.mju_euler2Quat(data.qpos[3:7], np.array(contract["base_rpy"]), "XYZ")
    mujoco.mj_forward(model, data)
    root_to_base = data.xmat[1].reshape(3, 3).copy()  # the base frame starts level with the world
    scan: dict = next((term for term in contract["observation"]["terms"] if term["function"] == "height_scan"), {})

    motion = []
    for _ in range(round(seconds / contract["control_period"])):
        mujoco.mj_forward(model, data)
        world_to_base, velocity = root_to_base @ data.xmat[1].reshape(3, 3).T, np.zeros(6)
        mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_BODY, 1, velocity, 0)
        spin, travel = world_to_base @ velocity[:3], world_to_base @ velocity[3:]
        observation = controller.observe(
            data.qpos[angles],
            data.qvel[speeds],
            base_ang_vel=spin,
            base_lin_vel=travel,
            projected_gravity=world_to_base @ (0.0, 0.0, -1.0),
            velocity_commands=command,
            height_scan=np.full(scan.get("size", 0), data.qpos[2] - scan.get("offset", 0.0)),  # the floor is at 0
        )
        controller.act(observation)
        for _ in range(round(contract["control_period"] / contract["pd_period"])):
            data.qfrc_applied[speeds] = controller.torque(data.qpos[angles], data.qvel[speeds])
            step(model, data)
        motion.append((travel[0], spin[2]))
    return np.array(motion)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policy", help="policy.onnx")
    parser.add_argument("urdf", help="the robot that it was trained for")
    parser.add_argument("--vx", type=float, default=0.5, help="m/s (default: %(default)s)")
    parser.add_argument("--yaw_rate", "--yaw-rate", type=float, default=0.0, help="rad/s (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=10.0, help="(default: %(default)s)")
    options = parser.parse_args(argv)
    for path in (options.policy, options.urdf):
        if not Path(path).is_file():
            parser.error(f"there is no file {path}")
    motion = drive(options.policy, options.urdf, np.array([options.vx, 0.0, options.yaw_rate]), options.seconds)
    vx, yaw_rate = motion[len(motion) // 2 :].mean(axis=0)
    print(f"speed {vx:.2f} m/s for a command of {options.vx:.2f}")
    print(f"yaw rate {yaw_rate:.2f} rad/s for a command of {options.yaw_rate:.2f}")


if __name__ == "__main__":
    main()

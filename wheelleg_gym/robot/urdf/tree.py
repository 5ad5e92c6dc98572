"""From a URDF's links and joints to a tree of rigid bodies, with fixed joints merged away."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from wheelleg_gym.config.validation import suggest
from wheelleg_gym.errors import InputError
from wheelleg_gym.robot.geometry import transform
from wheelleg_gym.robot.model import Joint, Link
from wheelleg_gym.robot.names import match_names
from wheelleg_gym.robot.urdf.document import fault
from wheelleg_gym.robot.urdf.elements import Body, Connection, revolute_joint

MAX_JOINTS = 64
_JOINT_TYPES = ("revolute", "continuous", "fixed", "prismatic", "planar", "floating", "spherical", "ball")
_TOKEN_MASS = 1e-4  # kg, for a moving link without any: no simulator takes zero
_TOKEN_GYRATION = 0.01  # m


def build_tree(
    bodies: dict[str, Body], connections: list[Connection], locked: tuple[str, ...], notes: list[str]
) -> tuple[list[Body], list[Joint]]:
    """Body 0 is the base, and joint i moves body i + 1."""
    root = _root(bodies, connections)
    held = {connections[i] for i in match_names(locked, [each.name for each in connections], "robot.locked_joints")}
    children = defaultdict(list)
    for connection in connections:
        children[connection.parent].append(connection)

    # An empty root (world, base_footprint) only says which way is up: the base starts where the robot does.
    pose = np.eye(4)
    while (kinds := [each.kind for each in children[root]]) == ["floating"] or (
        kinds == ["fixed"] and _is_empty(bodies[root])
    ):
        pose[:3, :3] = pose[:3, :3] @ children[root][0].origin[:3, :3]
        root = children[root][0].child

    groups: list[list[Body]] = [[]]
    joints: list[Joint] = []
    refused: list[Connection] = []
    queue = [(root, 0, pose)]
    for name, group, pose in queue:
        groups[group].append(moved(bodies[name], pose))
        for connection in children[name]:
            origin = pose @ connection.origin
            if connection.kind == "fixed" or connection in held:
                queue.append((connection.child, group, origin))
            elif connection.kind in ("revolute", "continuous"):
                joints.append(revolute_joint(connection, group, origin))
                groups.append([])
                queue.append((connection.child, len(joints), np.eye(4)))
            else:
                refused.append(connection)
                queue.append((connection.child, group, origin))
    if refused:
        raise _not_simulated(refused)
    if len(joints) > MAX_JOINTS:
        raise InputError(f"{len(joints)} joints move, and at most {MAX_JOINTS} may; list some in robot.locked_joints")
    if not any(body.link.mass for body in bodies.values()):
        raise InputError("no link has a mass; give the links <inertial> elements")
    return [_merged(group, notes) for group in groups], joints


def moved(body: Body, pose: np.ndarray) -> Body:
    """The body as seen from a frame in which its own has the given pose."""
    link, rotation = body.link, pose[:3, :3]
    visuals, colliders = (
        tuple(replace(each, pose=pose @ each.pose) for each in geometries)
        for geometries in (link.visuals, body.colliders)
    )
    inertia = rotation @ link.inertia @ rotation.T
    return Body(replace(link, com=transform(pose, link.com), inertia=inertia, visuals=visuals), colliders)


def _root(bodies: dict[str, Body], connections: list[Connection]) -> str:
    above: dict[str, Connection] = {}
    for connection in connections:
        if connection.parent == "world":  # Gazebo lets a file use it undeclared
            bodies.setdefault("world", Body(Link("world", 0.0, np.zeros(3), np.zeros((3, 3))), ()))
        for name in (connection.parent, connection.child):
            if name not in bodies:
                raise fault(connection.element, f"{connection.name} joins {name}, but no link has that name")
        if connection.child in above:
            raise _closed_chain(connection, f"both {above[connection.child].name} and {connection.name}")
        above[connection.child] = connection
    for start, connection in above.items():
        name = start
        for _ in above:
            if name not in above:
                break
            name = above[name].parent
            if name == start:
                raise _closed_chain(connection, f"itself through {connection.name}")
    parents = {connection.parent for connection in connections}
    roots = [name for name, body in bodies.items() if name not in above and (name in parents or not _is_empty(body))]
    if len(roots) != 1:
        found = f"{' and '.join(roots[:3])} are not joined" if roots else "there are no links"
        raise InputError(f"{found}; a robot is one tree of links and joints")
    return roots[0]


def _closed_chain(connection: Connection, holders: str) -> InputError:
    return fault(connection.element, f"a closed chain: {connection.child} hangs from {holders}; remove one joint")


def _not_simulated(connections: list[Connection]) -> InputError:
    for each in connections:
        if each.kind not in (*_JOINT_TYPES, "mimic"):
            hint = suggest(each.kind, _JOINT_TYPES)
            return fault(each.element, f"{each.name} has the unknown type {each.kind!r}; {hint}")
    kinds = ", ".join(f"{each.name} is a {each.kind} joint" for each in connections)
    return fault(
        connections[0].element,
        f"{kinds}, and only revolute, continuous and fixed ones are simulated; to hold them still, "
        f"add [{', '.join(each.name for each in connections)}] to robot.locked_joints",
    )


def _is_empty(body: Body) -> bool:
    return body.link.mass == 0 and not body.colliders


def _merged(parts: list[Body], notes: list[str]) -> Body:
    links = [part.link for part in parts]
    name, mass = links[0].name, sum(link.mass for link in links)
    com, inertia = np.zeros(3), np.zeros((3, 3))
    if mass > 1e-9:
        com = np.average([link.com for link in links], axis=0, weights=[link.mass for link in links])
        for link in links:
            arm = link.com - com
            inertia += link.inertia + link.mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))
        inertia = _possible(inertia, mass, name, notes)
    else:
        notes.append(f"{name} moves but has no mass; it is given {_TOKEN_MASS * 1000:g} g")
        mass, inertia = _TOKEN_MASS, _TOKEN_MASS * _TOKEN_GYRATION**2 * np.eye(3)
    visuals = tuple(visual for link in links for visual in link.visuals)
    colliders = tuple(collider for part in parts for collider in part.colliders)
    return Body(Link(name, mass, com, inertia, visuals=visuals), colliders)


def _possible(inertia: np.ndarray, mass: float, name: str, notes: list[str]) -> np.ndarray:
    """The inertia with its small principal moments raised, if need be, until a real body could have it."""
    moments, axes = np.linalg.eigh(inertia)
    if moments[0] > 1e-9 * mass and moments[0] + moments[1] > moments[2] * (1 + 1e-9):
        return inertia
    raised = np.maximum(moments, mass * _TOKEN_GYRATION**2 if moments[0] <= 1e-9 * mass else 0)
    raised[:2] += max(raised[2] * (1 + 1e-5) - raised[0] - raised[1], 0) / 2
    if not np.allclose(raised, moments, rtol=1e-3, atol=0):
        before, after = (" ".join(f"{moment:.3g}" for moment in each) for each in (moments, raised))
        notes.append(f"{name} has an impossible inertia (principal moments {before}); {after} is used")
    return axes * raised @ axes.T

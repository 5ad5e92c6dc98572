"""A small ray caster. It needs no display and no OpenGL, which a training server often lacks."""

import warp as wp

from wheelleg_gym.render.look import GAMMA

wp.set_module_options({"enable_backward": False, "max_unroll": 3})

FAR = 1.0e4
EDGE_CONTRAST = 0.12  # between neighbouring pixels, above which a pixel gets more rays


@wp.struct
class Skin:
    """A `Surface` on the device."""

    mesh: wp.uint64
    normals: wp.array[wp.vec3]
    uv: wp.array[wp.vec2]
    texture: wp.array2d[wp.vec3]  # linear


@wp.struct
class Shot:
    """Items come in groups, each a robot's links or a patch of ground. The robots' groups are first."""

    skins: wp.array[Skin]
    item_skin: wp.array[int]
    item_pose: wp.array[wp.mat44]
    item_sphere: wp.array[wp.vec4]  # centre and radius
    group_start: wp.array[int]  # with one more at the end
    group_sphere: wp.array[wp.vec4]
    robots: int
    eye: wp.vec3
    lens: wp.mat33  # from (column, row, 1) to a ray's direction
    focus: wp.vec3
    reach: float  # at this distance from the focus, all has faded into the sky
    sun: wp.vec3
    sky: wp.vec3


@wp.struct
class Hit:
    distance: float
    item: int
    face: int
    weights: wp.vec3


@wp.func
def skin_of(shot: Shot, item: int) -> Skin:
    index = shot.item_skin[item]
    return shot.skins[index]


@wp.func
def may_hit(sphere: wp.vec4, start: wp.vec3, direction: wp.vec3, limit: float) -> bool:
    offset, radius = wp.vec3(sphere[0], sphere[1], sphere[2]) - start, sphere[3]
    nearest = wp.clamp(wp.dot(offset, direction), 0.0, limit)
    return wp.length_sq(offset - nearest * direction) < radius * radius


@wp.func
def cast(shot: Shot, start: wp.vec3, direction: wp.vec3, groups: int) -> Hit:
    hit = Hit()
    hit.distance = FAR
    hit.item = -1
    for group in range(groups):
        if may_hit(shot.group_sphere[group], start, direction, hit.distance):
            for item in range(shot.group_start[group], shot.group_start[group + 1]):
                if may_hit(shot.item_sphere[item], start, direction, hit.distance):
                    pose = shot.item_pose[item]
                    back = wp.transpose(pose)
                    local = wp.transform_vector(back, start - wp.transform_point(pose, wp.vec3()))
                    mesh = skin_of(shot, item).mesh
                    query = wp.mesh_query_ray(mesh, local, wp.transform_vector(back, direction), hit.distance)
                    if query.result:
                        hit.distance = query.t
                        hit.item = item
                        hit.face = query.face
                        hit.weights = wp.vec3(query.u, query.v, 1.0 - query.u - query.v)
    return hit


@wp.func
def sample(texture: wp.array2d[wp.vec3], uv: wp.vec2) -> wp.vec3:
    u, v = uv[0] * float(texture.shape[0]) - 0.5, uv[1] * float(texture.shape[1]) - 0.5
    i, j = int(u), int(v)
    next_i, next_j = wp.min(i + 1, texture.shape[0] - 1), wp.min(j + 1, texture.shape[1] - 1)
    near = wp.lerp(texture[i, j], texture[i, next_j], v - float(j))
    return wp.lerp(near, wp.lerp(texture[next_i, j], texture[next_i, next_j], v - float(j)), u - float(i))


@wp.func
def shade(shot: Shot, column: float, row: float) -> wp.vec3:
    """The sRGB colour seen at a point of the picture."""
    direction = wp.normalize(shot.lens * wp.vec3(column, row, 1.0))
    hit = cast(shot, shot.eye, direction, shot.group_sphere.shape[0])
    if hit.item < 0:
        return shot.sky
    skin, normal, uv = skin_of(shot, hit.item), wp.vec3(), wp.vec2()
    for corner in range(3):
        vertex = wp.mesh_get_index(skin.mesh, 3 * hit.face + corner)
        normal += hit.weights[corner] * skin.normals[vertex]
        uv += hit.weights[corner] * skin.uv[vertex]
    normal = wp.normalize(wp.transform_vector(shot.item_pose[hit.item], normal))
    point = shot.eye + hit.distance * direction

    sunlight = wp.max(wp.dot(normal, shot.sun), 0.0)
    if sunlight > 0.0:
        blocker = cast(shot, point + 0.002 * normal, shot.sun, shot.robots)
        sunlight = wp.where(blocker.item < 0, sunlight, 0.15 * sunlight)
    skylight = 0.27 + 0.13 * normal[2] + 0.12 * wp.abs(wp.dot(normal, direction))
    light = skylight * wp.vec3(0.92, 1.0, 1.12) + sunlight * wp.vec3(0.86, 0.8, 0.7)
    colour = wp.cw_mul(sample(skin.texture, uv), light)
    if hit.item < shot.group_start[shot.robots]:
        colour += wp.vec3(
            0.25 * sunlight * wp.pow(wp.max(wp.dot(normal, wp.normalize(shot.sun - direction)), 0.0), 30.0)
        )
    for channel in range(3):
        colour[channel] = wp.pow(wp.clamp(colour[channel], 0.0, 1.0), 1.0 / GAMMA)
    return wp.lerp(colour, shot.sky, wp.smoothstep(0.2 * shot.reach, shot.reach, wp.length(point - shot.focus)))


@wp.kernel
def sketch(first: int, shot: Shot, draft: wp.array2d[wp.vec3]) -> None:
    row, lane = wp.tid()
    draft[row, first + lane] = shade(shot, float(first + lane) + 0.5, float(row) + 0.5)


@wp.kernel
def refine(first: int, shot: Shot, draft: wp.array2d[wp.vec3], picture: wp.array2d[wp.vec3ub]) -> None:
    """Smooth the edges, with more rays only there."""
    row, lane = wp.tid()
    column = first + lane
    colour = draft[row, column]
    vertical = draft[wp.max(row - 1, 0), column] - draft[wp.min(row + 1, draft.shape[0] - 1), column]
    horizontal = draft[row, wp.max(column - 1, 0)] - draft[row, wp.min(column + 1, draft.shape[1] - 1)]
    if wp.length(vertical) + wp.length(horizontal) > EDGE_CONTRAST:
        offset = wp.vec2(0.375, 0.125)
        for _ in range(4):
            colour += shade(shot, float(column) + 0.5 + offset[0], float(row) + 0.5 + offset[1])
            offset = wp.vec2(-offset[1], offset[0])
        colour /= 5.0
    picture[row, column] = wp.vec3ub(255.0 * colour + wp.vec3(0.5))

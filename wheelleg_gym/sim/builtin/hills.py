"""A shape against the height field's triangles, edges and nodes.

An edge or node counts only if no ground next to it lies beyond its contact plane. Without that test a wheel would
trip on the seams between triangles.
"""

import warp as wp

from wheelleg_gym.sim.builtin.manifold import NORMAL_TOLERANCE, Manifold, add_contact, add_edge_contact
from wheelleg_gym.sim.builtin.shapes import PlacedShape, distance, nearest_on_edge, tip, tip_count, unit
from wheelleg_gym.terrain.ground import Field, field_place

FACE_OVERLAP = 0.01  # of a cell
LEAST_CREASE = 1.0e-5  # m


@wp.func
def _could_touch(shape: PlacedShape, middle: wp.vec3, half_x: wp.vec3, half_y: wp.vec3, half_z: float) -> bool:
    """Whether a slab of ground, spanned by three half sides, may reach into the cylinder that bounds the shape."""
    axis = shape.axes[2]
    along = wp.dot(middle, axis)
    radial = middle - along * axis
    slab_along = wp.abs(wp.dot(half_x, axis)) + wp.abs(wp.dot(half_y, axis)) + wp.abs(half_z * axis[2])
    slab_radial = wp.abs(wp.dot(half_x, radial)) + wp.abs(wp.dot(half_y, radial)) + wp.abs(half_z * radial[2])
    # The squared radius lies above its tangent plane, which spares a root.
    least_radius_sq = wp.length_sq(radial) - 2.0 * slab_radial
    return wp.abs(along) - slab_along < shape.bound_length and least_radius_sq < shape.bound_radius * shape.bound_radius


@wp.func
def _collide_face(
    manifold: wp.ref[Manifold], shape: PlacedShape, node: wp.vec3, rise: wp.vec2, spacing: float, diagonal_side: float
) -> None:
    normal = unit(wp.vec3(-rise[0], -rise[1], spacing))
    overlap = FACE_OVERLAP * spacing
    for index in range(tip_count(shape, normal)):
        point = tip(shape, normal, index)
        offset = point - node
        within_cell = wp.min(wp.min(offset[0], offset[1]), spacing - wp.max(offset[0], offset[1]))
        if wp.min(within_cell, diagonal_side * (offset[0] - offset[1])) > -overlap:
            add_contact(manifold, shape, point, normal, wp.dot(normal, offset))


@wp.func
def _collide_crease(
    manifold: wp.ref[Manifold], shape: PlacedShape, node: wp.vec3, edge: wp.vec3, left: wp.vec3, right: wp.vec3
) -> None:
    """`edge` runs from the node; `left` and `right` lead to the far corners of the triangles on either side."""
    if edge[2] - left[2] - right[2] < LEAST_CREASE:
        return
    along, normal = nearest_on_edge(shape, node, node + edge)
    if along > 0.0 and along < 1.0 and normal[2] > 0.0:
        beyond = wp.max(wp.dot(normal, left), wp.dot(normal, right))
        if beyond < NORMAL_TOLERANCE * (edge[0] + edge[1]):
            add_edge_contact(manifold, shape, node + along * edge, normal)


@wp.func
def _collide_cell(manifold: wp.ref[Manifold], shape: PlacedShape, field: Field, i: int, j: int) -> None:
    """Both triangles of a cell, its first node, and the three edges that leave that node."""
    spacing = field.spacing
    height = field.heights[i, j]
    corner = field.corner + spacing * wp.vec2(float(i), float(j))
    node = wp.vec3(corner[0], corner[1], height) - shape.centre_w
    east = wp.vec3(spacing, 0.0, field.heights[i + 1, j] - height)
    north = wp.vec3(0.0, spacing, field.heights[i, j + 1] - height)
    diagonal = wp.vec3(spacing, spacing, field.heights[i + 1, j + 1] - height)
    twist = 0.25 * (diagonal[2] - east[2] - north[2])
    half_x, half_y = 0.5 * east + wp.vec3(0.0, 0.0, twist), 0.5 * north + wp.vec3(0.0, 0.0, twist)
    if not _could_touch(shape, node + half_x + half_y - wp.vec3(0.0, 0.0, twist), half_x, half_y, twist):
        return

    _collide_face(manifold, shape, node, wp.vec2(east[2], diagonal[2] - east[2]), spacing, 1.0)
    _collide_face(manifold, shape, node, wp.vec2(diagonal[2] - north[2], north[2]), spacing, -1.0)

    # Index -1 wraps to the field's far edge, which is at 0 like all the ground beyond it.
    west = wp.vec3(-spacing, 0.0, field.heights[i - 1, j] - height)
    south = wp.vec3(0.0, -spacing, field.heights[i, j - 1] - height)
    _collide_crease(manifold, shape, node, east, diagonal, south)
    _collide_crease(manifold, shape, node, north, west, diagonal)
    _collide_crease(manifold, shape, node, diagonal, north, east)

    node_distance, outward = distance(shape, node)
    if node_distance < shape.margin:
        back = wp.vec3(-spacing, -spacing, field.heights[i - 1, j - 1] - height)
        ahead = wp.min(wp.vec3(wp.dot(outward, east), wp.dot(outward, north), wp.dot(outward, diagonal)))
        behind = wp.min(wp.vec3(wp.dot(outward, west), wp.dot(outward, south), wp.dot(outward, back)))
        if outward[2] < 0.0 and wp.min(ahead, behind) > -NORMAL_TOLERANCE * spacing:
            add_edge_contact(manifold, shape, node, -outward)


@wp.func
def collide_hills(manifold: wp.ref[Manifold], shape: PlacedShape, field: Field) -> None:
    """Every patch of the field that is within reach and not level."""
    centre = wp.vec2(shape.centre_w[0], shape.centre_w[1])
    reach = wp.vec2(shape.reach[0], shape.reach[1])
    first, last = wp.vec2i(field_place(field, centre - reach)), wp.vec2i(field_place(field, centre + reach))
    cells = field.patch_cells
    side = float(cells) * field.spacing
    for patch_i in range(first[0] // cells, last[0] // cells + 1):
        for patch_j in range(first[1] // cells, last[1] // cells + 1):
            bounds = field.patches[patch_i, patch_j]
            if bounds[0] == bounds[1] or bounds[1] < shape.centre_w[2] - shape.reach[2]:
                continue
            xy = field.corner + side * wp.vec2(float(patch_i) + 0.5, float(patch_j) + 0.5)
            middle = wp.vec3(xy[0], xy[1], 0.5 * (bounds[0] + bounds[1])) - shape.centre_w
            half_x, half_y = wp.vec3(0.5 * side, 0.0, 0.0), wp.vec3(0.0, 0.5 * side, 0.0)
            if not _could_touch(shape, middle, half_x, half_y, 0.5 * (bounds[1] - bounds[0])):
                continue
            for i in range(wp.max(first[0], patch_i * cells), wp.min(last[0] + 1, (patch_i + 1) * cells)):
                for j in range(wp.max(first[1], patch_j * cells), wp.min(last[1] + 1, (patch_j + 1) * cells)):
                    _collide_cell(manifold, shape, field, i, j)

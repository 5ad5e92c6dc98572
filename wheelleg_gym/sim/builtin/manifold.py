"""The few contacts that are kept for one shape."""

import warp as wp

from wheelleg_gym.sim.builtin.data import CONTACTS_PER_SHAPE, Contact, contact_gap, contact_normal, contact_point
from wheelleg_gym.sim.builtin.shapes import PlacedShape, extent

# A contact is kept while the shape, at its present speed, would end the substep within this of the ground.
SLACK = 0.003  # m
# How far a normal may lean out of an edge's range, so that nothing slips between an edge and its faces.
NORMAL_TOLERANCE = 0.01
# From this deep in a shape, the nearest way out for an edge or a node may lead into the ground.
SUNK = 0.005  # m
SAME_POINT = 0.004  # m
SAME_NORMAL = 0.999


@wp.struct
class Manifold:
    count: int
    slots: wp.array[Contact]


@wp.func
def keep(manifold: wp.ref[Manifold], contact: Contact) -> None:
    """The contact displaces a wider twin or, when there is no room, the widest of all."""
    slots = manifold.slots
    slot, widest = int(manifold.count), int(0)
    for other in range(manifold.count):
        is_near = wp.length_sq(contact_point(slots[other]) - contact_point(contact)) < SAME_POINT * SAME_POINT
        is_twin = is_near and wp.dot(contact_normal(slots[other]), contact_normal(contact)) > SAME_NORMAL
        slot = wp.where(is_twin, other, slot)
        widest = wp.where(contact_gap(slots[other]) > contact_gap(slots[widest]), other, widest)
    slot = wp.where(slot == CONTACTS_PER_SHAPE, widest, slot)
    if slot == manifold.count or contact_gap(contact) < contact_gap(slots[slot]):
        slots[slot] = contact
        manifold.count = wp.max(manifold.count, slot + 1)


@wp.func
def add_contact(manifold: wp.ref[Manifold], shape: PlacedShape, point: wp.vec3, normal: wp.vec3, gap: float) -> None:
    """Keep a contact if it could close."""
    separation_speed = wp.dot(normal, shape.lin_vel + wp.cross(shape.ang_vel, point))
    if gap + shape.dt * wp.min(separation_speed, 0.0) <= SLACK:
        place = shape.centre + point
        keep(manifold, Contact(place[0], place[1], place[2], normal[0], normal[1], normal[2], gap))


@wp.func
def add_edge_contact(manifold: wp.ref[Manifold], shape: PlacedShape, ground_point: wp.vec3, normal: wp.vec3) -> None:
    """Keep a contact with an edge or a corner of the ground."""
    gap = -wp.dot(normal, ground_point) - extent(shape, normal)
    add_contact(manifold, shape, ground_point + gap * normal, normal, gap)

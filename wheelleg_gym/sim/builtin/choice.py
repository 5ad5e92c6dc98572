"""Which of a robot's contacts the solver takes."""

import warp as wp

from wheelleg_gym.sim.builtin.data import Robots, contact_gap

MAX_CONTACTS = 12  # solved at once for one robot
READ_AHEAD = 10  # a GPU waits as long for this many reads as for one
COUNT_BITS = 3  # so that many counts share a register


@wp.func
def _displace_widest(robots: Robots, robot: int, chosen: wp.array[wp.vec2i], newcomer: wp.vec2i) -> None:
    widest, widest_gap = int(-1), float(contact_gap(robots.contacts[robot, newcomer[0], newcomer[1]]))
    for other in range(chosen.shape[0]):
        gap = contact_gap(robots.contacts[robot, chosen[other][0], chosen[other][1]])
        if gap > widest_gap:
            widest, widest_gap = other, gap
    if widest >= 0:
        chosen[widest] = newcomer


@wp.func
def choose_contacts(robots: Robots, robot: int, chosen: wp.array[wp.vec2i]) -> int:
    """List the contacts as (collider, slot). When there are too many, the widest wait for the next substep."""
    count = int(0)
    num_colliders = robots.contact_count.shape[1]
    for first in range(0, num_colliders, READ_AHEAD):
        counts = int(0)
        for ahead in range(READ_AHEAD):
            counts |= robots.contact_count[robot, wp.min(first + ahead, num_colliders - 1)] << (COUNT_BITS * ahead)
        for collider in range(first, wp.min(first + READ_AHEAD, num_colliders)):
            for slot in range(counts >> (COUNT_BITS * (collider - first)) & ((1 << COUNT_BITS) - 1)):
                if count < chosen.shape[0]:
                    chosen[count] = wp.vec2i(collider, slot)
                    count += 1
                else:
                    _displace_widest(robots, robot, chosen, wp.vec2i(collider, slot))
    return count

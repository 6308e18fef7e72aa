"""What a visitor's next plan has to reckon with: the others nearby, and whether a seat is free."""

from ...client import ServiceError
from ...planner import Command, Neighbour, Surroundings
from .visitors import Rooms, Visitor

_NEIGHBOURS, _RANGE = 6, 4.0  # at most, and m
_SAME_SEAT = 0.35  # m


def surroundings_of(rooms: Rooms, visitor_id: str, command: Command) -> Surroundings | None:
    """None for a session that is in no room. Only one who is sent somewhere has neighbours.

    Raises `ServiceError` if the command's action is pinned to a place that another has taken.
    """
    if (own := rooms.own.get(visitor_id)) is None:
        return None
    if not (command.waypoints or command.at):
        return Surroundings(own.place)
    others = [each for each in rooms.inside(own.room) if each.id != own.id]
    if command.at:
        _check_vacant(own.origin + complex(command.at[1], command.at[0]), own, others)
    here = own.root_ahead()[0]
    roots = sorted((each.root_ahead() for each in others), key=lambda root: abs(root[0] - here))
    near = (
        Neighbour(place.imag, place.real, velocity.imag, velocity.real)
        for place, velocity in roots[:_NEIGHBOURS]
        if abs(place - here) < _RANGE
    )
    return Surroundings(own.place, tuple(near))


def _check_vacant(seat: complex, own: Visitor, others: list[Visitor]) -> None:
    """A seat belongs to whoever sits on it, or else to the first who set out for it."""

    def claim(visitor: Visitor) -> int:
        track = visitor.track
        is_there = track.claim is not None and abs(visitor.origin + track.claim - seat) < _SAME_SEAT
        return is_there * (1 + track.held)

    if (rival := max(others, key=claim, default=None)) and claim(rival) > claim(own):
        raise ServiceError("bad_request", f"That seat is taken by {rival.name}.")

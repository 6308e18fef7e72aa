"""What a room's props and visitors add to a plan: `python -m motionserve.benchmarks.rooms`."""

import time

import numpy as np

from ..deployments.rooms.layout import RoomLayout
from ..planner import Command, Neighbour, Planner, Surroundings
from ..planner.scenes import plan_among, warm_up

_ROUNDS = 40
_OTHERS = tuple(Neighbour(2.5 + n % 3, -1.0 + n // 3, -0.5) for n in range(6))
_CASES = {
    "steered, in the open": (Command(move=(0, 1)), Surroundings()),
    "steered, by a prop": (Command(move=(0, 1)), Surroundings((4.3, -5.2))),
    "sent round a prop, six neighbours": (Command(go_to=(1, -5)), Surroundings((3.5, -2), _OTHERS)),
}


def main() -> None:
    """Print the median CPU time of a plan outside a room, and what each case adds to it."""
    planner, floor = Planner.load(), RoomLayout.load().floor()
    warm_up(floor)
    agent = planner.agent()
    agent.play(Command(move=(0, 1)), 16)

    def milliseconds(command: Command, around: Surroundings | None, batch: int) -> float:
        asked = [agent.state] * batch, [command] * batch, [around] * batch
        started = time.process_time()
        planner.run(plan_among(planner.engine, floor, *asked))
        return 1000 * (time.process_time() - started) / batch

    for batch in (1, 8):
        for name, (command, around) in _CASES.items():
            pairs = [
                [milliseconds(command, each, batch) for each in (None, around)]
                for _ in range(_ROUNDS)
            ]
            outside, inside = np.array(pairs).T
            added = np.median(inside - outside)
            print(f"batch of {batch}, {name}: {np.median(outside):.2f} ms {added:+.2f} ms")


if __name__ == "__main__":
    main()

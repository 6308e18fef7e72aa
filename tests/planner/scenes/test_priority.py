import numpy as np

from motionserve.planner.scenes.priority import GIVING_WAY, RightOfWay


def test_those_who_are_stuck_step_back_and_go_on_once_the_way_is_free():
    right = RightOfWay(200, seed=0)

    def giving_way_after(seconds, hindrance):
        for _ in range(4 * seconds):
            right.update(np.full(200, hindrance), 0.25)
        return (right.gives >= GIVING_WAY).mean()

    assert giving_way_after(4, 1.0) == 0
    assert 0.4 < giving_way_after(10, 1.0) < 0.8
    assert giving_way_after(4, 0.0) == 0

"""Measuring latency on a simulated clock, with the real buffer and a server of known delay."""

import heapq
import itertools
import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from motionserve.benchmarks.load.events import EventLog
from motionserve.benchmarks.load.latency import CADENCE_SECONDS, LATE_SECONDS, LatencyMeter
from motionserve.benchmarks.load.users import random_commands
from motionserve.client.buffer import StreamBuffer
from motionserve.planner import Command
from support.stub_service import answer, still_chunk

FRAME = 1 / 30
AHEAD, LEFT, BACK = (Command(move=move) for move in ((0, 1), (1, 0), (0, -1)))
WALK = [(0.01, AHEAD)]


def simulate(script, seconds, answered=lambda sent: sent + 0.01, frozen=(0, 0)):
    """`answered` gives the time of a request's answer. Nothing runs while `frozen`."""
    events, buffer, order = EventLog(), StreamBuffer(still_chunk(frames=4)), itertools.count()
    meter = LatencyMeter(events)
    meter.watch(buffer)
    timeline = [(tick * FRAME, None) for tick in range(round(seconds * 30))] + script
    agenda = sorted((at, next(order), event) for at, event in timeline)
    while agenda and agenda[0][0] < seconds:
        at, _, event = heapq.heappop(agenda)
        now = frozen[1] if frozen[0] <= at < frozen[1] else at
        if event is None:
            meter.on_tick(buffer.tick().number, at, now)
        elif isinstance(event, Command):
            meter.on_command(event, at)
            buffer.steer(event)
        else:
            buffer.receive(event, now)
            meter.on_chunk(event, now)
        if request := buffer.request(now, 0):
            meter.on_request(request)
            heapq.heappush(agenda, (answered(now), next(order), answer(buffer.chunk, request)))
    meter.close(seconds)
    return events


def stall(start, end):
    return lambda sent: (end if start <= sent < end else sent) + 0.01


def late(events):
    return int((events.values("plan") > LATE_SECONDS).sum())


def test_a_prompt_server_shows_its_own_delay_once_a_plan():
    events = simulate(WALK, 10)
    assert events.values("plan") == pytest.approx([0.01] * 19, abs=1e-6)
    assert (events.count("answer"), events.count("never")) == (19, 0)


def test_command_to_motion_ends_when_the_plans_first_frame_is_played():
    # After the tick at 2 s, the next plays the playhead, and the plan starts two frames later.
    events = simulate([*WALK, (2.01, LEFT)], 4)
    assert events.values("motion", 2) == pytest.approx([3 * FRAME - 0.01])
    # A robot at rest starts on the first tick after the answer.
    assert events.values("motion", 0, 1) == pytest.approx([3 * FRAME - 0.01], abs=FRAME)
    assert simulate([(1.01, AHEAD)], 2).values("motion") == pytest.approx([FRAME - 0.01])


def test_a_plan_that_comes_after_its_first_frame_delays_the_motion():
    events = simulate([*WALK, (2.01, LEFT)], 4, stall(2.005, 2.2))
    assert events.values("motion", 2) == pytest.approx([2 + 7 * FRAME - 2.01])


def test_a_stall_counts_every_plan_that_was_needed_meanwhile():
    events = simulate(WALK, 12, stall(3, 8))
    waits = events.values("plan", 3, 8 - LATE_SECONDS)
    assert len(waits) == late(events) == 9
    assert np.diff(waits) == pytest.approx([-CADENCE_SECONDS] * 8, abs=FRAME)
    assert 5 - CADENCE_SECONDS < waits[0] < 5.02
    assert events.count("answer") < events.count("plan") - 5


def test_commands_held_back_behind_a_request_wait_from_when_they_were_given():
    events = simulate([*WALK, (2.01, LEFT), (2.51, BACK), (2.71, AHEAD)], 6, stall(2.005, 4))
    assert events.values("plan", 2.5, 2.6) == pytest.approx([4.02 - 2.51])
    first, second, third = events.values("motion", 2)
    assert first > 4 - 2.01
    assert second - third == pytest.approx(0.2, abs=1e-5)
    assert third > 4.02 - 2.71


def test_a_command_that_is_taken_back_unsent_is_not_waited_for_for_ever():
    stop = Command()
    events = simulate([*WALK, (1.01, stop), (1.05, LEFT), (1.1, stop)], 5, stall(1.005, 1.15))
    assert (events.count("motion"), events.count("never"), late(events)) == (4, 0, 0)


def test_plans_that_never_come_are_late():
    events = simulate([*WALK, (4.01, LEFT)], 6, stall(3, math.inf))
    assert events.count("never") == late(events) == 6
    assert events.values("motion", 4) == pytest.approx([6 - 4.01])


def test_a_plan_that_may_yet_be_in_time_is_left_out():
    events = simulate([(0.9, AHEAD)], 1, stall(0, math.inf))
    assert events.count("plan") == events.count("motion") == 0


def test_a_user_at_rest_needs_no_plans_however_long_the_stall():
    events = simulate([*WALK, (1.01, Command())], 10, stall(1.005, 9))
    assert late(events) == 1


def test_a_starved_generator_hides_nothing():
    events = simulate([*WALK, (4.01, LEFT)], 10, frozen=(3, 6))
    assert late(events) >= 5
    assert events.values("motion", 4)[0] >= 6 - 4.01


def test_a_user_who_is_not_let_in_is_still_owed_plans():
    events = EventLog()
    meter = LatencyMeter(events)
    meter.on_command(AHEAD, 0)
    for tick in range(90):
        meter.on_tick(None, tick * FRAME, tick * FRAME)
    meter.close(3)
    assert events.count("never") == late(events) == 6


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.floats(0.001, 1.5))
def test_no_wait_is_shorter_than_the_servers_and_the_plans_due_do_not_thin_out(seed, delay):
    steps = list(itertools.islice(random_commands(random.Random(seed), ["walk", "slow_walk"]), 6))
    times = itertools.accumulate(wait for wait, _ in steps)
    script = [(at, command) for at, (_, command) in zip(times, steps, strict=True)]
    seconds = script[-1][0] + 4
    events = simulate(script, seconds, lambda sent: sent + delay)
    assert np.median(events.values("plan")) >= delay - 1e-5
    assert events.count("motion") == len(script)
    assert events.values("motion").min() >= delay - 1e-5
    assert events.count("plan") >= 0.85 * simulate(script, seconds).count("plan")

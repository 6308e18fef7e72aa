"""Whole runs, mostly against a stub that misbehaves on request. One on Ray is among the faults."""

import json
import signal
import socket
import subprocess
import time

import pytest

from motionserve.benchmarks.load import monitor, run, sessions, users
from motionserve.benchmarks.load.plot import plot_report
from motionserve.benchmarks.load.run import LoadTest
from motionserve.benchmarks.load.scenario import Scenario, Stage
from motionserve.cli.load_report import print_report
from motionserve.motion import MotionServeError
from motionserve.motion.plots import check_plot_path
from support.cli import COMMAND
from support.service import eventually, free_port
from support.stub_service import StubService


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(users, "FIRST_COMMAND_SECONDS", (0.1, 0.2))
    monkeypatch.setattr(users, "HOLD_SECONDS", (0.2, 0.4))
    monkeypatch.setattr(users, "RETRY_SECONDS", 0.05)


def steady(count, seconds, **options):
    return Scenario(stages=[Stage(users=count, seconds=seconds)], **options)


def test_users_come_and_go_and_every_session_is_ended(tmp_path, capsys):
    scenario = steady(6, 2, idle=3, stay_seconds=1, drop_share=0.5)
    with StubService() as stub:
        report = LoadTest(stub.url, scenario, api_key="a-key").run()
        eventually(lambda: stub.streams == 0)
    left = report["departures"]
    assert left["polite"] > 0 and left["dropped"] > 0
    assert 6 + 3 < stub.created <= 6 + 3 + left["polite"] + left["dropped"]
    assert stub.sessions == {} and report["sessions_not_ended"] == 0
    assert 1000 in stub.close_codes and {1005, 1006} & set(stub.close_codes)  # without a goodbye
    assert stub.api_keys == {"a-key"}
    assert report["total"]["idle"] == 3
    assert 0 < round(2 * report["total"]["plans_per_second"]) <= len(stub.steers)
    assert report["refusals"] == report["failures"] == {}

    print_report(json.loads(json.dumps(report, allow_nan=False)))
    assert f"{left['dropped']} by dropping the socket" in capsys.readouterr().out
    plot_report(report, tmp_path / "run.png")
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")


def test_a_server_that_hangs_shows_as_late_plans_and_the_run_still_ends(monkeypatch):
    monkeypatch.setattr(sessions, "REPLY_SECONDS", 0.2)
    monkeypatch.setattr(monitor, "ANSWER_SECONDS", 0.2)
    with StubService(hang_after=2) as stub:
        report = LoadTest(stub.url, steady(2, 2)).run()
    total = report["total"]
    assert total["plans_late"] >= total["plans_never"] >= 6
    assert total["underruns"] > 0
    assert report["users_held"] == 0
    assert report["sessions_not_ended"] == 2
    assert any("could not be ended: 2" in warning for warning in report["warnings"])


def test_users_who_are_turned_away_are_not_held():
    with StubService(room=1) as stub:
        report = LoadTest(stub.url, steady(2, 1)).run()
    assert report["refusals"]["full"] >= report["total"]["refusals"] > 0
    assert report["total"]["plans_never"] > 0
    assert report["users_held"] == 0
    assert report["total"]["admitted"] <= 1 and report["refusal_ms"]["p50"] > 0
    assert stub.sessions == {}


def test_reconnects_and_failed_sessions_are_counted():
    with StubService(close_after=0, refuse_after=1) as stub:
        report = LoadTest(stub.url, steady(1, 2)).run()
    assert report["total"]["reconnects"] == 1
    assert report["refusals"] == report["failures"] == {"internal": 1}
    assert (stub.created, stub.sessions) == (2, {})


def test_a_generator_that_falls_behind_says_so_and_counts_it():
    with StubService() as stub:
        report = LoadTest(stub.url, steady(2, 1), progress=lambda _: time.sleep(0.7)).run()
    assert report["total"]["plans_late"] >= 2
    assert "generator fell behind" in report["warnings"][0]


def test_ctrl_c_prints_what_there_is_and_ends_the_sessions():
    with StubService() as stub:
        command = [*COMMAND, "load", stub.url, "--scenario", "steady", "--users", "1", "--json"]
        process = subprocess.Popen(
            [*command, "--idle", "1"],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # A background job inherits an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        try:
            eventually(lambda: len(stub.steers) >= 2)
        finally:
            process.send_signal(signal.SIGINT)
            output, errors = process.communicate(timeout=60)
    report = json.loads(output)
    assert process.returncode == 130 and "Traceback" not in errors
    assert report["interrupted"] and report["total"]["plans_due"] >= 1
    assert (stub.created, stub.sessions) == (2, {})


@pytest.mark.parametrize(
    ("url", "redis_url"),
    [
        ("http://motion.invalid", None),
        ("http://127.0.0.1.invalid:8000", None),
        ("http://localhost@motion.invalid", None),
        ("http://127.0.0.1:8000", "redis://store.invalid"),
        ("http://127.0.0.1:8000", "redis://?host=store.invalid"),
    ],
)
def test_another_host_needs_the_users_word(monkeypatch, url, redis_url):
    def forbidden(*arguments, **options):
        pytest.fail("the network was used")

    monkeypatch.setattr(socket, "getaddrinfo", forbidden)
    monkeypatch.setattr(socket.socket, "connect", forbidden)
    with pytest.raises(MotionServeError, match=r"\.invalid.*--own-server"):
        LoadTest(url, steady(1, 1), redis_url=redis_url)
    LoadTest(url, steady(1, 1), redis_url=redis_url, own_server=True)  # made, and never run


def test_mistakes_are_named_before_the_run(monkeypatch, tmp_path):
    url = f"http://127.0.0.1:{free_port()}"
    for options, cause in [
        ({}, "Cannot reach"),
        ({"server_pid": 2**30}, "no process"),
        ({"redis_url": "localhost"}, "A Redis address is"),
        ({"api_key": "clé"}, "ASCII"),
    ]:
        with pytest.raises(MotionServeError, match=cause):
            LoadTest(url, steady(1, 1), **options).run()
    with pytest.raises(MotionServeError, match="no folder"):
        check_plot_path(tmp_path / "absent" / "run.png")
    with StubService() as stub, pytest.raises(MotionServeError, match="Cannot count Redis"):
        LoadTest(stub.url, steady(1, 1), redis_url=f"unix://{tmp_path}/absent").run()
    with StubService() as stub, pytest.raises(MotionServeError, match="Choose from: walk, slow"):
        LoadTest(stub.url, steady(1, 1), styles=["moonwalk"]).run()
    monkeypatch.setattr(run, "CONNECT_SECONDS", 0.2)
    with StubService(hang_after=0) as stub, pytest.raises(MotionServeError, match="no answer"):
        LoadTest(stub.url, steady(1, 1)).run()


@pytest.mark.parametrize("transport", ["rest", "lobby"])
def test_other_transports(service, transport):
    report = LoadTest(service.url, steady(2, 2.5, transport=transport)).run()
    assert report["refusals"] == report["failures"] == {}
    assert report["total"]["plans_per_second"] > 0 and report["sessions_not_ended"] == 0
    assert (report["total"]["room_plans_per_second"] > 0) == (transport == "lobby")

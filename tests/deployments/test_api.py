"""The REST API of the running service."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from motionserve.client import AsyncClient, ServiceError
from motionserve.motion import InputError
from motionserve.planner import Command
from support.service import ADMIN_KEY, eventually

FORWARD = Command(move=(0, 1))
ROUTES = [("GET", ""), ("DELETE", ""), *(("POST", f"/{a}") for a in ("plan", "advance", "reset"))]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def call(service, agent, action, method="POST", **options):
    credentials = agent.credentials
    url = f"/v1/sessions/{credentials.id}{action}"
    return service.http.request(method, url, headers=bearer(credentials.token), **options)


@pytest.mark.parametrize("options", [{}, {"sampling": "gumbel", "foot_lock": False}])
def test_a_served_agent_moves_exactly_like_one_in_this_process(client, starter, options):
    legs = [(FORWARD, 40), (Command("walk_zombie", (1, 0), speed=0.5), 25), (Command(), 50)]
    local = starter.agent(7, **options)
    with client.agent(7, **options) as served:
        for command, frames in legs:
            ours, theirs = (agent.play(command, frames) for agent in (local, served))
            np.testing.assert_array_equal(theirs.qpos(), ours.qpos())
            np.testing.assert_array_equal(theirs.contacts, ours.contacts)
        assert served.chunk.stored


COMMANDS = st.builds(
    Command,
    style=st.sampled_from(["", "idle", "slow_walk", "moonwalk"]),
    move=st.tuples(st.floats(-1, 1), st.floats(-1, 1)),
    speed=st.none() | st.floats(0, 5),
    durations=st.none() | st.lists(st.integers(6, 16), min_size=1, max_size=2),
)
CALLS = st.one_of(
    st.tuples(st.just("plan"), COMMANDS),
    st.tuples(st.just("advance"), st.integers(0, 80)),
    st.tuples(st.sampled_from(["reset", "context", "resume"]), st.none()),
)


@settings(max_examples=25)
@given(st.lists(CALLS, max_size=12))
def test_any_sequence_of_calls_keeps_both_agents_in_step(client, starter, calls):
    def outcome(agent, name, argument):
        try:
            if name == "context":
                agent.set_context(agent.playhead.plan.qpos[:4])
            elif name == "reset":
                agent.reset()
            else:
                getattr(agent, name)(argument)
        except InputError as error:
            return str(error)

    local, served = starter.agent(), client.agent()
    for name, argument in calls:
        if name == "resume":
            served = client.resume(served.credentials)
        else:
            assert outcome(served, name, argument) == outcome(local, name, argument)
        assert served.playhead.frame == local.playhead.frame
        np.testing.assert_allclose(served.playhead.plan.qpos, local.playhead.plan.qpos, atol=1e-4)
    served.close()


def test_the_async_client(service, starter):
    async def walk(client, seed):
        async with await client.agent(seed, sampling="gumbel") as agent:
            await agent.advance(3)
            await agent.set_context(agent.playhead.context())
            await agent.reset()
            return await agent.plan(FORWARD)

    async def crowd():
        async with AsyncClient(service.url) as client:
            assert await client.styles() and await client.model()
            return await asyncio.gather(*(walk(client, seed) for seed in range(8)))

    for seed, plan in enumerate(asyncio.run(crowd())):
        expected = starter.agent(seed, sampling="gumbel").plan(FORWARD)
        np.testing.assert_allclose(plan.qpos, expected.qpos, atol=1e-4)


def test_plain_json_as_curl_sends_it(service):
    session = service.http.post("/v1/sessions").json()
    url, headers = f"/v1/sessions/{session['id']}", bearer(session["token"])
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    chunk = service.http.post(
        f"{url}/plan", content='{"move": [0, 1]}', headers=headers | form
    ).json()
    assert np.shape(chunk["qpos"])[1] == 36
    assert (chunk["command"]["style"], chunk["replan_at"]) == ("walk", 16)
    assert set(chunk["milliseconds"]) == {"root", "pose", "vq"}
    for _ in range(2):
        assert service.http.delete(url, headers=headers).status_code == 204
    assert service.http.get(url, headers=headers).json()["error"]["code"] == "no_session"


def test_a_numbered_request_can_be_repeated(service, agent):
    def advance(sequence, frames):
        return call(service, agent, f"/advance?sequence={sequence}", json={"frames": frames})

    with ThreadPoolExecutor() as threads:
        assert {r.json()["cursor"] for r in threads.map(advance, [2] * 4, [5] * 4)} == {5}
    assert advance(1, 5).status_code == advance(2, 6).status_code == 409


@pytest.mark.parametrize(
    ("action", "body", "status", "message"),
    [
        ("/plan", '{"style": "<b>moonwalk"}', 422, "No style '<b>moonwalk'. Choose from"),
        ("/plan", '{"move": [NaN, 1]}', 422, "move must be"),
        ("/plan", '{"move": [0, 1, 0]}', 422, "move"),
        ("/plan", '{"speed": 1e308}', 422, "speed must be from 0 to 5"),
        ("/plan", '{"velocity": 1}', 422, "velocity"),
        ("/plan", '{"style": "\\ud800"}', 422, ""),
        ("/plan", '{"move": ', 422, "JSON"),
        ("/plan", b"\xff\xfe\x00", 400, "body"),
        pytest.param("/plan", "[" * 16000, 400, "body", id="deep"),
        pytest.param("/plan", " " * 20000, 413, "at most 16 KiB", id="large"),
        ("/plan?sequence=-1", "{}", 422, "sequence"),
        ("/advance", '{"frames": -1}', 422, "frames"),
        ("/context", json.dumps({"qpos": [[0.5] * 35] * 4}), 422, "[frames, 36]"),
        ("/context", '{"qpos": [[1], [1, 2]]}', 422, "rows of 36"),
        ("/fly", "{}", 404, "/docs"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_explained_and_harms_no_session(service, agent, action, body, status, message):
    before = agent.plan(FORWARD)
    response = call(service, agent, action, content=body)
    assert response.status_code == status
    assert message in response.json()["error"]["message"]
    assert call(service, agent, "", "GET").json()["qpos"] == before.qpos.tolist()


def test_a_body_of_unstated_length_is_limited_too(service, agent):
    assert call(service, agent, "/plan", content=iter([b" " * 4096] * 5)).status_code == 413


def test_a_token_opens_its_own_session_only(service, client, agent):
    url, qpos = f"/v1/sessions/{agent.credentials.id}", agent.playhead.context().tolist()
    bodies = {"/plan": {}, "/advance": {"frames": 1}, "/context": {"qpos": qpos}}
    with client.agent() as other:
        for headers in ({}, bearer(other.credentials.token), bearer(agent.credentials.id)):
            for method, action in [*ROUTES, ("POST", "/context")]:
                body = bodies.get(action)
                response = service.http.request(method, url + action, headers=headers, json=body)
                assert response.status_code == 401, (method, action)
    agent.plan(FORWARD)
    eventually(lambda: service.events("session_created", session=agent.credentials.id))
    assert agent.credentials.token not in service.log() + repr(agent.credentials)


def test_the_operator_lists_and_ends_sessions(service, agent):
    agent.plan(FORWARD)
    assert (
        service.http.get("/v1/sessions", headers=bearer(agent.credentials.token)).status_code == 401
    )
    listing = service.http.get("/v1/sessions", headers=bearer(ADMIN_KEY)).json()
    assert agent.credentials.id in [session["id"] for session in listing]
    service.http.delete(f"/v1/sessions/{agent.credentials.id}", headers=bearer(ADMIN_KEY))
    with pytest.raises(ServiceError, match="was ended"):
        agent.plan(FORWARD)


def test_a_classroom_behind_one_address_gets_sessions(service):
    behind = {"X-Forwarded-For": "192.0.2.1"}
    created = [service.http.post("/v1/sessions", headers=behind) for _ in range(30)]
    assert {response.status_code for response in created} == {201}
    for session in (response.json() for response in created):
        service.http.delete(f"/v1/sessions/{session['id']}", headers=bearer(session["token"]))


def test_origins(service):
    def create(origin):
        return service.http.get("/v1/styles", headers={"Origin": origin})

    assert create(service.url).status_code == 200
    assert create("https://elsewhere.example").status_code == create("null").status_code == 403
    allowed = create("https://game.example")
    assert allowed.headers["Access-Control-Allow-Origin"] == "https://game.example"
    preflight = {
        "Origin": "https://game.example",
        "Access-Control-Request-Method": "DELETE",
        "Access-Control-Request-Headers": "authorization, content-type",
    }
    assert service.http.options("/v1/sessions/x", headers=preflight).status_code == 200


def test_pages_carry_a_policy_and_only_the_viewers_files_are_served(service):
    page = service.http.get("/")
    assert page.headers["Content-Security-Policy"].startswith("default-src 'self'")
    assert service.http.get("/", headers={"If-None-Match": page.headers["ETag"]}).status_code == 304
    for path in ("/static/__init__.py", "/static/%2e%2e/pyproject.toml", "/static/"):
        assert service.http.get(path).status_code == 404
    assert "/v1/sessions/{session_id}/plan" in service.http.get("/openapi.json").json()["paths"]


def test_the_model_and_its_health(service, client, starter):
    model = client.model()
    assert model["identity"] == starter.bundle.identity
    assert [stage["provider"] for stage in model["stages"].values()] == ["CPUExecutionProvider"] * 3
    assert [style["name"] for style in client.styles()] == list(starter.styles)
    assert service.http.get("/readyz").json()["status"] == "ok"

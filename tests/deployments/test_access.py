"""Which hosts, origins and keys the service lets in, and whom it takes a request to be from."""

import socket

import httpx
import pytest
from starlette.requests import HTTPConnection
from websockets import InvalidStatus
from websockets.sync.client import connect

from motionserve.client import ServiceError
from motionserve.deployments.ingress import access
from motionserve.deployments.settings import Settings
from support.service import ADMIN_KEY

API_KEY = "the-api-key-for-tests"


def request(peer="127.0.0.1", **headers):
    raw = [(name.replace("_", "-").encode(), value.encode()) for name, value in headers.items()]
    return HTTPConnection({"type": "http", "client": (peer, 1), "headers": raw})


def refusal(settings, **headers):
    try:
        access.require_allowed_site(request(**headers), settings)
    except ServiceError as error:
        return error.code


def test_a_page_that_points_its_name_at_the_server_is_refused(service):
    port = httpx.URL(service.url).port
    site = f"other.example:{port}"
    for method, path in [("POST", "/v1/sessions"), ("GET", "/metrics"), ("GET", "/")]:
        for origin in ({}, {"Origin": f"http://{site}"}):
            answer = service.http.request(method, path, headers={"Host": site} | origin)
            assert answer.status_code == 403
            assert "allowed_hosts" in answer.json()["error"]["message"]
    for kind in ("stream", "room"):
        ours = socket.create_connection(("127.0.0.1", port))
        with ours, pytest.raises(InvalidStatus, match="403"):
            connect(f"ws://{site}/v1/sessions/a/{kind}", sock=ours, origin=f"http://{site}").close()
    assert service.http.get("/", headers={"Host": f"localhost:{port}"}).is_success


@pytest.mark.parametrize("bind", ["127.0.0.1", "::1", "0.0.0.0", "::", "192.0.2.7"])
def test_on_any_bind_addresses_localhost_and_listed_names_pass(bind):
    settings = Settings(host=bind, allowed_hosts=["Robots.example.com", "*.lab.example"])
    for host in (
        *("127.0.0.1:8000", "[::1]:8000", "10.244.1.7:8000", "192.0.2.7", "[2001:db8::1]"),
        *("localhost", "LOCALHOST:8000", "demo.localhost:8000"),
        *("robots.example.com", "robots.example.com.:443", "a.lab.example"),
    ):
        assert refusal(settings, host=host, origin=f"https://{host}") is None, host
    for host in (
        *("other.example:8000", "127.0.0.1.other.example", "localhost.other.example"),
        *("notlocalhost", "robots.example.com.other.example", "alab.example", "[", ":8000"),
    ):
        assert refusal(settings, host=host) == "forbidden_host", host


def test_a_public_bind_also_answers_under_the_machines_name(monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "Studio.lan")
    for host in ("studio.lan:8000", "studio.local:8000"):
        assert refusal(Settings(host="0.0.0.0"), host=host) is None
        assert refusal(Settings(), host=host) == "forbidden_host"
    assert refusal(Settings(host="robots.example"), host="robots.example:8000") is None


def test_neither_a_trusted_proxy_nor_an_allowed_origin_vouches_for_a_host():
    settings = Settings(trusted_proxies=["127.0.0.1"], allowed_origins=["*"])
    forwarded = {"x_forwarded_for": "192.0.2.1", "x_forwarded_host": "localhost"}
    assert refusal(settings, host="other.example", **forwarded) == "forbidden_host"
    assert refusal(Settings(allowed_hosts=["*"]), host="other.example") is None


def client(peer, forwarded=None, **headers):
    headers |= {"x_forwarded_for": forwarded} if forwarded else {}
    return access.client_of(request(peer, **headers), Settings(trusted_proxies=["10.0.0.0/8"]))


def test_visitors_behind_a_balancer_with_a_public_address_are_told_apart():
    def behind(peer, forwarded):
        settings = Settings(trusted_proxies=["10.0.0.0/8"], trusted_hops=1)
        return access.client_of(request(peer, x_forwarded_for=forwarded), settings)

    user = client("192.0.2.1")
    assert user == behind("10.0.0.5", "198.51.100.9, 192.0.2.1, 203.0.113.80")
    assert user != behind("10.0.0.5", "192.0.2.2, 203.0.113.80")
    assert user == behind("192.0.2.1", "198.51.100.9"), "a stranger's word was taken"


def test_forwarded_addresses_are_believed_only_from_trusted_proxies():
    user = client("192.0.2.1")
    assert user == client("10.0.0.5", "192.0.2.1") == client("::ffff:192.0.2.1")
    assert user == client("10.0.0.5", "198.51.100.9, 192.0.2.1:443, 10.1.1.1")
    assert user == client("192.0.2.1", "198.51.100.9")
    assert user != client("10.0.0.5", "192.0.2.2")
    assert client("10.0.0.5", "nonsense") == client("10.0.0.5")
    assert (
        client("2001:db8::1") == client("10.0.0.5", "[2001:db8::2]:80") != client("2001:db8:1::1")
    )


def test_only_this_machines_programs_and_pages_are_exempt():
    assert client("127.0.0.1") == client("::1", host="[::1]:8000") == ""
    assert client("127.0.0.1", host="localhost:8000", origin="http://localhost:5173") == ""
    assert client("127.0.0.1", "192.0.2.1") != ""
    assert client("10.0.0.5", "127.0.0.1") != ""
    assert client("127.0.0.1", host="robots.example.com") != ""  # a proxy that names no client
    assert client("127.0.0.1", host="localhost:8000", origin="https://game.example") != ""


def test_metrics_need_a_key_if_there_is_an_api_key_or_the_request_is_from_outside():
    locked, open_ = Settings(api_key=API_KEY, admin_key=ADMIN_KEY), Settings(admin_key=ADMIN_KEY)
    assert not access.may_monitor(request(), locked)
    assert not access.may_monitor(request(authorization="Bearer wrong"), locked)
    assert access.may_monitor(request(x_api_key=API_KEY), locked)
    for key in (API_KEY, ADMIN_KEY):
        assert access.may_monitor(request(authorization=f"Bearer {key}"), locked)
    assert access.may_monitor(request("10.244.0.9"), open_)
    assert not access.may_monitor(request("1.2.3.4"), open_)
    assert not access.may_monitor(request(x_forwarded_for="192.0.2.1"), open_)
    assert access.may_monitor(request("1.2.3.4", authorization=f"Bearer {ADMIN_KEY}"), open_)

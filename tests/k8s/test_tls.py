"""The service behind the Caddyfile, on loopback, with a certificate of Caddy's own authority."""

import contextlib
import socket
import ssl
import subprocess

import httpx
import pytest

from motionserve.client.protocol import MAX_CLIP_BYTES, Chunk
from support import REPOSITORY, behind_proxy, program
from support.service import eventually, free_port


@pytest.fixture(scope="module")
def site(service, tmp_path_factory):
    """Its URL, the URL without TLS, and a context that trusts its certificate."""
    folder, port, plain = tmp_path_factory.mktemp("caddy"), free_port(), free_port()
    text = (REPOSITORY / "Caddyfile").read_text()
    assert "skip_install_trust" in text
    here = f"admin off\nlocal_certs\ndefault_bind 127.0.0.1\nhttp_port {plain}\nhttps_port {port}"
    (folder / "Caddyfile").write_text(text.replace("admin off", here))
    env = {"HOME": folder, "DOMAIN": "localhost", "UPSTREAM": service.url.removeprefix("http://")}
    root = folder / ".local/share/caddy/pki/authorities/local/root.crt"

    def trusted():
        assert caddy.poll() is None, (folder / "log").read_text()
        with contextlib.suppress(OSError, httpx.TransportError):
            context = ssl.create_default_context(cafile=root)
            return (
                httpx.get(f"https://localhost:{port}", verify=context, trust_env=False) and context
            )

    with (
        (folder / "log").open("w") as log,
        subprocess.Popen([program("caddy"), "run"], cwd=folder, env=env, stderr=log) as caddy,
    ):
        try:
            yield f"https://localhost:{port}", f"http://localhost:{plain}", eventually(trusted)
        finally:
            caddy.kill()


def visitor(site, address="127.0.0.1"):
    transport = httpx.HTTPTransport(verify=site[2], local_address=address)
    return httpx.Client(base_url=site[0], transport=transport, timeout=60, trust_env=False)


def test_the_viewer_and_a_stream_are_served_and_metrics_are_not(site):
    url, plain, context = site
    with visitor(site) as http:
        assert http.get(plain).headers["Location"].startswith("https://localhost")
        page = http.get("/")
        assert "<html" in page.text and "Strict-Transport-Security" in page.headers
        assert http.get("/metrics").status_code == 401
        assert http.get("/healthz").json()["sessions"] is None
        session = http.post("/v1/sessions", headers={"Origin": url}).json()
    with behind_proxy.open_stream(url, session, origin=url, ssl=context) as stream:
        stream.recv(60)
        stream.send('{"type":"steer","sequence":1,"ack":1,"frame":0,"command":{"move":[0,1]}}')
        assert Chunk.decode(stream.recv(60)).playhead.plan.command.move == (0, 1)


def test_the_largest_clip_passes_and_a_visitor_cannot_pose_as_another(site):
    with visitor(site, "127.0.0.2") as same, visitor(site, "127.0.0.3") as other:
        session = other.post("/v1/sessions").json()
        path, token = f"/v1/sessions/{session['id']}/clips/walk", f"Bearer {session['token']}"

        def refusal(http, body=b"x"):
            headers = {"Authorization": token, "X-Forwarded-For": "192.0.2.1"}
            return http.post(path, content=body, headers=headers).json()["error"]["message"]

        # A client may send one clip at a time. This one is never finished.
        address = "127.0.0.1", httpx.URL(site[0]).port
        raw = socket.create_connection(address, source_address=("127.0.0.2", 0))
        with site[2].wrap_socket(raw, server_hostname="localhost") as slow:
            head = f"Host: localhost\r\nAuthorization: {token}\r\nX-Forwarded-For: 192.0.2.2"
            request = f"POST {path} HTTP/1.1\r\n{head}\r\nContent-Length: 99999\r\n\r\n"
            slow.sendall(request.encode() + bytes(50_000))
            eventually(lambda: "Too many clips" in refusal(same))
            assert "style of the server's" in refusal(other, bytes(MAX_CLIP_BYTES))

"""A stand-in for the Hugging Face Hub on loopback, and the command line that believes in it.

`python -m support.hub FACTS.json ARGUMENTS...` is `motionserve ARGUMENTS...` with the stand-ins'
sizes and hashes as the published ones. It cannot reach any address but 127.0.0.1.
"""

import contextlib
import os
import re
import subprocess
import sys
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

from motionserve.inference.release import published

CHUNK_BYTES = 10_000
"""In place of the 10 MiB that `huggingface_hub` writes at a time, more than a whole stand-in."""


class Hub:
    """Serves `folders`, by layout. As on the real hub, a file's address redirects to its storage.

    `faults[path]` lists what goes wrong with the next requests for a file: an HTTP status,
    ("cut", bytes), ("stall", bytes), "corrupt", "longer", "endless" or "no range".
    """

    def __init__(self, release, folders):
        self.release = release
        self.folders = {
            f"/{source.repository}/resolve/{source.revision}": folders[layout]
            for layout, source in (("safetensors", release.safetensors), ("gguf", release.gguf))
        }
        self.faults = defaultdict(list)
        self.requests = []
        """The path and headers of every request."""
        self.transfers = []
        """The file and first byte of every request that reached the storage."""
        self.stalled, self.released = threading.Event(), threading.Event()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub, self._server.daemon_threads = self, False
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.01,))
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()

    def starts(self, file):
        return [start for path, start in self.transfers if path == file.path]

    def environment(self, folder):
        """Variables that send a process here, with a cache and no login of its own in `folder`."""
        return {
            "HF_ENDPOINT": self.url,
            "HF_HOME": str(folder / "hf"),
            "HF_TOKEN_PATH": str(folder / "hf/token"),
            "HF_HUB_OFFLINE": "0",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
            "MOTIONSERVE_CACHE_DIR": str(folder / "cache"),
        }

    def start_cli(self, folder, *arguments):
        facts = folder / "facts.json"
        if not facts.exists():
            facts.write_text(self.release.model_dump_json())
        variables = {k: v for k, v in os.environ.items() if not k.startswith(HUB_VARIABLES)}
        variables |= self.environment(folder) | {"PYTHONPATH": str(Path(__file__).parents[1])}
        command = [sys.executable, "-m", "support.hub", *map(str, (facts, *arguments))]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, env=variables, cwd=folder, text=True, **pipes)


HUB_VARIABLES = ("HF_", "HUGGING")


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        hub = self.server.hub
        hub.requests.append((unquote(self.path), self.headers))
        match = re.fullmatch(r"(/storage)?(/.+/resolve/\w+)/(.+)", unquote(self.path))
        folder = match and hub.folders.get(match[2])
        if not folder or not (folder / match[3]).is_file():
            self._start(404)
        elif not match[1]:
            self._start(302, {"Location": f"/storage{self.path}", "X-Xet-Hash": "0" * 64})
        else:
            with contextlib.suppress(ConnectionError):
                self._send(hub, match[3], (folder / match[3]).read_bytes())

    def _send(self, hub, name, content):
        fault = hub.faults[name].pop(0) if hub.faults[name] else None
        start = int(self.headers.get("Range", "bytes=0-")[len("bytes=") : -1])
        hub.transfers.append((name, start))
        if isinstance(fault, int):
            return self._start(fault, {"Retry-After": 90} if fault == 429 else {})
        if start >= len(content):
            return self._start(416)
        if fault == "corrupt":
            content = content[:-1] + bytes([content[-1] ^ 1])
        if fault in ("longer", "endless"):
            content += bytes(100_000)
        if fault == "no range":
            start = 0
        body = content[start:]
        headers = {"Content-Length": None if fault == "endless" else len(body)}
        if start:
            headers["Content-Range"] = f"bytes {start}-{len(content) - 1}/{len(content)}"
        self._start(206 if start else 200, headers)
        kind, count = fault if isinstance(fault, tuple) else (None, len(body))
        self.wfile.write(body[:count])
        if kind == "stall":
            hub.stalled.set()
            hub.released.wait(120)
            self.wfile.write(body[count:])

    def _start(self, status, headers=()):
        self.send_response(status)
        for name, value in ({"Content-Length": 0} | dict(headers)).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()


def _loopback_only(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1":
        raise SystemExit(f"tried to reach {arguments[0]}")


if __name__ == "__main__":
    from huggingface_hub import constants

    from motionserve.cli.main import main

    constants.DOWNLOAD_CHUNK_SIZE = CHUNK_BYTES
    sys.addaudithook(_loopback_only)
    published.G1 = published.Release.model_validate_json(Path(sys.argv.pop(1)).read_text())
    main()

"""Reading our files with other people's JavaScript."""

import json
import subprocess

from support import REPOSITORY, missing, program


def in_node(tmp_path, jobs, avatar=None):
    """For each (path, times), what Khronos' validator and Three.js make of the file."""
    folder = REPOSITORY / "tests" / "node"
    node = program("node")
    if not (folder / "node_modules").is_dir():
        missing("needs `npm install --prefix tests/node`")
    listing = tmp_path / "jobs.json"
    listing.write_text(
        json.dumps([{"path": str(p), "times": list(t), "avatar": str(avatar)} for p, t in jobs])
    )
    result = subprocess.run(
        [node, folder / "read_back.js", listing], capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)

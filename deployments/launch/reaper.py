"""A process that cleans up after a launcher that is killed, and so cannot do it itself.

Some of Ray's agents outlive their node, and the launcher's private folder would stay for good.
"""

import contextlib
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil


@contextlib.contextmanager
def reaping(home: Path) -> Iterator[None]:
    """If this process dies within the block, end the Ray that runs in `home`, and remove that."""
    command = [sys.executable, "-P", __file__, home]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, cwd="/", start_new_session=True
    ) as reaper:
        try:
            yield
        finally:
            reaper.kill()


def _ray_processes(home: Path) -> list[psutil.Process]:
    """The launcher starts Ray with `home` as its working folder, which every process inherits."""
    inside = (
        each for each in psutil.process_iter(["cwd", "cmdline"]) if each.info["cwd"] == str(home)
    )
    return [each for each in inside if "ray" in " ".join(each.info["cmdline"] or ())]


def _reap(home: Path) -> None:
    sys.stdin.buffer.read()  # nothing is ever sent: it returns when the launcher has gone
    while processes := _ray_processes(home):
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(processes, timeout=1)
    shutil.rmtree(home, ignore_errors=True)


if __name__ == "__main__":
    _reap(Path(sys.argv[1]).resolve())

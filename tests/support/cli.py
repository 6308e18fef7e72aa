"""Run the command line as a user does."""

import subprocess
import sys

COMMAND = [sys.executable, "-m", "motionserve.cli"]


def run(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def succeeds(*arguments, **options):
    result = run(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result


def refuses(*arguments, **options):
    """The message of a command that fails as it should: briefly and without a traceback."""
    result = run(*arguments, **options)
    assert result.returncode != 0, result.stdout
    assert "Traceback" not in result.stderr
    assert 1 <= len(result.stderr.strip().splitlines()) <= 2, result.stderr
    return result.stderr

"""Run the command line as a user does: in this process, or in one of its own where that matters."""

import contextlib
import io
import os
import signal
import subprocess
import sys
import traceback
import warnings
from unittest import mock

from motionserve.motion import AssumptionWarning

COMMAND = [sys.executable, "-m", "motionserve.cli"]

# They take over the process's signals, logging, limits or threads.
_OWN_PROCESS = {"serve", "load", "train"}


def run(*arguments, cwd=None, **options):
    """A command's `returncode`, `stdout` and `stderr`.

    With `env` or another option of `subprocess.run`, it gets a process of its own, since libraries
    read the environment when they are imported.
    """
    arguments = [str(argument) for argument in arguments]
    if options or (_OWN_PROCESS.intersection(arguments[:1]) and "--help" not in arguments):
        return run_process(*arguments, cwd=cwd, **options)

    from motionserve.cli.main import main

    with (
        _process_state(),
        mock.patch.object(sys, "argv", ["motionserve", *arguments]),
        contextlib.chdir(cwd or "."),
        contextlib.redirect_stdout(io.StringIO()) as stdout,
        contextlib.redirect_stderr(io.StringIO()) as stderr,
    ):
        returncode = _exit_status(main)
    return subprocess.CompletedProcess(arguments, returncode, stdout.getvalue(), stderr.getvalue())


def run_process(*arguments, **options):
    """`run` in a new process, for tests of signals, resource limits and imports."""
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
    assert "Traceback" not in result.stderr, result.stderr
    assert 1 <= len(result.stderr.strip().splitlines()) <= 2, result.stderr
    return result.stderr


@contextlib.contextmanager
def _process_state():
    """Show users' warnings as a new process does, and undo what the command sets."""

    def show(message, category, filename, lineno, file=None, line=None):
        sys.stderr.write(warnings.formatwarning(message, category, filename, lineno, line))

    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    with warnings.catch_warnings(), mock.patch.dict(os.environ):
        warnings.simplefilter("default", AssumptionWarning)
        warnings.showwarning = show
        try:
            yield
        finally:
            for number, handler in handlers.items():
                if signal.getsignal(number) is not handler:
                    signal.signal(number, handler)


def _exit_status(main):
    """End `main` as the interpreter would."""
    try:
        main()
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except Exception:
        traceback.print_exc()
        return 1
    return 0

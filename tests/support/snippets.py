"""Finding, parsing and running the manual's fenced blocks. CONTRIBUTING.md lists the marks."""

import importlib.util
import itertools
import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

import typer
import yaml

from motionserve.benchmarks.load.scenario import read_scenario
from motionserve.cli.main import app
from motionserve.deployments.settings import load_settings
from support import REPOSITORY, cli, program

_FENCE = re.compile(r"^(?:<!-- ([a-z ]+): (.+?) -->\n)?```(\w*)\n((?s:.*?))^```$", re.MULTILINE)
_PARSERS = {"json": json.loads, "toml": tomllib.loads, "yaml": yaml.safe_load}
_SHELLS = ("sh", "console")
_OPERATORS = {"|", "&", "&&", ";", ">", ">>"}
_COMMANDS = typer.main.get_command(app)


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    code: str
    mark: str | None
    value: str | None


def blocks_of(page):
    """The blocks that name a language. The others are diagrams."""
    text = page.read_text("utf-8")
    return [
        Block(f"{page.name}:{len(text[: each.start()].splitlines()) + 1}", *each.group(3, 4, 1, 2))
        for each in _FENCE.finditer(text)
        if each[3]
    ]


def check(block):
    """All that can be checked without running the block."""
    assert block.mark in (None, "file", "exit status", "copy of", "not run"), block.place
    assert block.mark or block.language in ("python", *_SHELLS), f"nothing runs {block.place}"
    if block.mark == "copy of":
        lines = (REPOSITORY / block.value).read_text("utf-8").splitlines(keepends=True)
        assert block.code == "".join(line for line in lines if not line.startswith("//"))
    if block.language in _PARSERS:
        _PARSERS[block.language](block.code)
    elif block.language == "python":
        compile(block.code, block.place, "exec")
    elif block.language in _SHELLS:
        for line in _lines(block):
            for words in _simple_commands(line):
                _check_command(words)


def run(block, url):
    """Run it in the current folder, with `url` as the service. Python prints as usual."""
    if block.mark == "file":
        Path(block.value).write_text(block.code, "utf-8")
    elif block.mark in ("copy of", "not run"):
        if block.language in _SHELLS:
            for line in _lines(block):
                _read_named_files(line)
    elif block.language == "python":
        exec(compile(_served(block.code, url), block.place, "exec"), {"__name__": "__main__"})
    else:
        for result in _run_lines([_served(line, url) for line in _lines(block)]):
            said = f"{block.place}: {result.args}\n{result.stdout}{result.stderr}"
            assert result.returncode == int(block.value or 0), said
            print(result.stdout, end="")


def _served(code, url):
    code = code.replace("http://127.0.0.1:8000", url.rstrip("/"))
    assert not re.search(r":8000\b", code), "it would reach a server that is not the test's"
    return code


def _lines(block):
    lines = block.code.replace("\\\n", " ").splitlines()
    if block.language == "console":
        return [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
    return [line for line in lines if shlex.split(line, comments=True)]


def _simple_commands(line):
    """The words of each command in a line, without the variables that are set for it."""
    words = shlex.split(line.replace("$!", "1"), comments=True)
    return [
        list(itertools.dropwhile(re.compile(r"\w+=").match, group))
        for is_operator, group in itertools.groupby(words, _OPERATORS.__contains__)
        if not is_operator
    ]


def _check_command(words):
    match words:
        case ["motionserve", *arguments]:
            _parse(arguments)
        case ["python", "-m", module, *_]:
            assert importlib.util.find_spec(module), module
        case ["make", target, *_]:
            assert f"\n{target}:" in (REPOSITORY / "Makefile").read_text("utf-8"), target
        case ["pip", "install", requirement]:
            project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]
            extras = re.findall(r"\w+", requirement.partition("[")[2])
            assert set(extras) <= set(project["optional-dependencies"]), requirement


def _parse(arguments):
    """The parameters that the real command line finds in `arguments`."""
    command = _COMMANDS
    while hasattr(command, "commands"):
        command, arguments = command.commands[arguments[0]], arguments[1:]
    return command.make_context(command.name, arguments).params


def _read_named_files(line):
    """Read the settings or the scenario of a command that is not run."""
    for words in _simple_commands(line):
        if words[:2] == ["motionserve", "load"]:
            read_scenario(_parse(words[1:])["scenario"])
        elif words[:2] == ["motionserve", "serve"] and "--config" in words:
            load_settings(file=Path(_parse(words[1:])["config"]))


def _run_lines(lines):
    """Yield each result. The tests' own installation and service stand in for the page's."""
    for kind, group in itertools.groupby(lines, _kind):
        if kind == "shell":
            yield _bash("\n".join(group))
            continue
        for line in group:
            if kind == "in process":
                yield cli.run(*shlex.split(line, comments=True)[1:])
            else:
                _read_named_files(line)


def _kind(line):
    match _simple_commands(line):
        case [["make", *_] | ["pip", "install", *_] | ["motionserve", "serve", *_]]:
            return "given"
        case [["motionserve", *_]] if line.startswith("motionserve"):
            return "in process"
    return "shell"


def _bash(script):
    if "curl" in script:
        program("curl")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "no_proxy": "127.0.0.1"}
    command = [program("bash"), "-eo", "pipefail", "-c", script]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)

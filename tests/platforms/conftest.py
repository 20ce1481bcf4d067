"""Another platform's command, beside this machine's.

    pytest tests/platforms --foreign "scripts/wine build-windows/shapwise.exe"

`--foreign` is the runner and the program. test_agreement.py compares numbers and files, and
test_behaviour.py has what depends on the system.
"""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"

# These describe the program that ran.
OF_THE_RUN = {"kernels", "threads"}


def pytest_addoption(parser):
    parser.addoption("--foreign", help="the words that start another platform's command")


def hub_cache():
    """Wine has a home of its own."""
    caches = os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")
    home = os.environ.get("HF_HOME", Path(caches, "huggingface"))
    return os.environ.get("HF_HUB_CACHE", str(Path(home, "hub")))


class Program:
    """Takes and gives bytes, so that nothing hides a changed line end."""

    def __init__(self, words):
        self.words = words

    def start(self, *words, env=None, **streams):
        return subprocess.Popen(
            [*self.words, *map(str, words)],
            env={**os.environ, "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": hub_cache(), **(env or {})},
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams,
        )

    def run(self, *words, stdin=b"", **settings):
        with self.start(*words, **settings) as run:
            out, said = run.communicate(stdin, timeout=600)
        return subprocess.CompletedProcess(run.args, run.returncode, out, said)

    def __call__(self, *words, **settings):
        run = self.run(*words, **settings)
        assert run.returncode == 0, run.stderr
        return run.stdout

    def lines(self, *words, **settings):
        return [json.loads(line) for line in self(*words, **settings).splitlines()]


@pytest.fixture(scope="session")
def native(command):
    return Program([command.path])


@pytest.fixture(scope="session")
def foreign(pytestconfig):
    words = shlex.split(pytestconfig.getoption("--foreign") or "")
    if not words:
        pytest.fail("name the other command with --foreign, as `make test-windows` does")
    return Program([Path(word).resolve() if Path(word).is_file() else word for word in words])


@pytest.fixture(scope="session")
def sentiment(native):
    """The demo's model, in the cache."""
    native("info", "--model", SENTIMENT, env={"HF_HUB_OFFLINE": os.getenv("HF_HUB_OFFLINE", "")})
    return SENTIMENT


def assert_close(ours, theirs, tolerance):
    if isinstance(ours, dict):
        assert ours.keys() == theirs.keys()
        for key in ours.keys() - OF_THE_RUN:
            assert_close(ours[key], theirs[key], tolerance)
    elif isinstance(ours, list):
        for one, other in zip(ours, theirs, strict=True):
            assert_close(one, other, tolerance)
    elif isinstance(ours, int | float):
        assert abs(theirs - ours) <= tolerance
    else:
        assert theirs == ours


@pytest.fixture(scope="session")
def agreed(native, foreign):
    """Runs both, compares every member of every line, and returns the lines."""

    def run(*words, tolerance=1e-6, **settings):
        lines = native.lines(*words, **settings)
        assert lines
        assert_close(lines, foreign.lines(*words, **settings), tolerance)
        return lines

    return run

"""Programs that were written against a release keep working. CTest runs those in C."""

import os
import re
import runpy
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
RELEASES = sorted(path.parent for path in HERE.glob("*/interface.c"))


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_python_script_runs(release, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    runpy.run_path(str(release / "script.py"))


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_command_lines_run(command, release, tmp_path):
    path = f"{command.path.parent}:{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    words = ["sh", "-x", release / "commands.sh"]
    run = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-2000:]


def test_each_flag_is_in_a_releases_command_lines(command):
    lines = "".join((release / "commands.sh").read_text() for release in RELEASES)
    used = set(re.findall(r"--(?:no-)?([\w-]+)", lines))
    offered = set(re.findall(r"--(?:no-)?([a-z][\w-]+)", command("--completion").stdout))
    assert "budget" in offered
    assert offered - used == set()


def declared_in(path):
    code = re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.DOTALL)
    return set(re.findall(r"\b(shapwise_\w+)\(", code))


def exported_by(path):
    words = ["nm", "--dynamic", "--defined-only", "--format=posix", path]
    return {line.split()[0] for line in subprocess.check_output(words, text=True).splitlines()}


def test_the_library_exports_the_headers_functions_and_nothing_else():
    exported = exported_by(ROOT / "build/libshapwise.so.0")
    assert exported == declared_in(ROOT / "include/shapwise.h")
    assert exported == set().union(*(declared_in(release / "interface.c") for release in RELEASES))

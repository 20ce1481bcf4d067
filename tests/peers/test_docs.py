"""The examples of the README and the manual run, in order, as a reader would type them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def code_of(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL))


def pages_with(language):
    pages = [page for page in PAGES if code_of(page, language)]
    assert pages
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture(autouse=True)
def checkout(build, installed, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "build").symlink_to(build)
    monkeypatch.chdir(tmp_path)
    folders = installed.path.parent, Path(sys.executable).parent, os.environ["PATH"]
    monkeypatch.setenv("PATH", ":".join(map(str, folders)))


@pages_with("python")
def test_the_python_runs_and_draws_the_pages_pictures(page, tmp_path):
    plt.switch_backend("agg")
    exec(compile(code_of(page, "python"), page.name, "exec"), {})
    plt.close("all")
    shown = re.findall(r"\(images/(.*?)\)", page.read_text())
    assert sorted(path.name for path in tmp_path.glob("*.png")) == sorted(shown)


@pages_with("sh")
def test_the_commands_run(page):
    lines = [line for line in code_of(page, "sh").splitlines() if not line.startswith("make ")]
    done = subprocess.run(["sh", "-ex"], input="\n".join(lines), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]

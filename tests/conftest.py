import copy
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]


class Command:
    """Runs build/shapwise."""

    path = ROOT / "build" / "shapwise"

    def __call__(self, *words, stdin=None, env=None):
        return subprocess.run(
            [self.path, *map(str, words)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            env={**os.environ, "HF_HUB_OFFLINE": "1", **(env or {})},
            timeout=120,
        )

    def lines(self, *words, **settings):
        run = self(*words, **settings)
        assert run.returncode == 0, run.stderr
        return [json.loads(line) for line in run.stdout.splitlines()]


@pytest.fixture(scope="session")
def command():
    return Command()


@pytest.fixture(scope="session")
def installed(command, tmp_path_factory):
    """The program, with the script that pip puts beside it."""
    folder, own = tmp_path_factory.mktemp("bin"), copy.copy(command)
    own.path = Path(shutil.copy(command.path, folder))
    (folder / "shapwise-arrow").write_text(
        f"#!{sys.executable}\nimport sys\nsys.path.insert(0, {str(ROOT / 'python')!r})\n"
        "from shapwise._command import main\nsys.exit(main())\n"
    )
    (folder / "shapwise-arrow").chmod(0o755)
    return own


@pytest.fixture(scope="session")
def checkpoints():
    return ROOT / "tests" / "fixtures" / "checkpoints"


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture
def loans(examples):
    """Some of the example table's rows, without the target."""
    return pd.read_csv(examples / "loans.csv").drop(columns="defaulted").head(60)

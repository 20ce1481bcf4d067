"""Renews docs/images: the plots that docs/start.md draws, and the page that it saves.

make test-peers    # installs what this needs
PYTHONPATH=python:. build/peers/bin/python scripts/make_pictures.py
"""

import contextlib
import shutil
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt

from tests.peers.browser import Browser
from tests.peers.test_docs import code_of

ROOT = Path(__file__).parents[1]


def main() -> None:
    plt.switch_backend("agg")
    with tempfile.TemporaryDirectory() as name, contextlib.chdir(name):
        folder = Path(name)
        (folder / "examples").symlink_to(ROOT / "examples")
        exec(code_of(ROOT / "docs/start.md", "python"), {})
        with contextlib.closing(Browser("chromium", folder / "profile")) as browser:
            browser.open(folder / "loans.html")
            browser.screenshot(folder / "report.png")
        for picture in folder.glob("*.png"):
            shutil.copy(picture, ROOT / "docs/images")


if __name__ == "__main__":
    main()

"""Renews docs/images: the plots that docs/start.md draws, and the page that it saves.

make test-peers    # installs what this needs
PYTHONPATH=python:. build/peers/bin/python scripts/make_pictures.py
"""

import contextlib
import re
import shutil
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt

from tests.peers.browser import Browser

ROOT = Path(__file__).parents[1]


def main() -> None:
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/start.md").read_text(), re.DOTALL)
    plt.switch_backend("agg")
    with tempfile.TemporaryDirectory() as name, contextlib.chdir(name):
        folder = Path(name)
        (folder / "examples").symlink_to(ROOT / "examples")
        exec("\n".join(blocks), {})
        with contextlib.closing(Browser("chromium", folder / "profile")) as browser:
            browser.open(folder / "loans.html")
            browser.screenshot(folder / "report.png")
        for picture in folder.glob("*.png"):
            shutil.copy(picture, ROOT / "docs/images")


if __name__ == "__main__":
    main()

"""Runs the tutorials' code. With SHAPWISE_PICTURES=docs/images it also renews their pictures."""

import os
import re
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["tutorial-texts.md", "tutorial-tables.md", "from-shap.md"])
def test_the_code_runs_and_draws_the_pages_pictures(page, tmp_path, monkeypatch):
    text = (ROOT / "docs" / page).read_text()
    blocks = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    assert blocks
    exec(compile("\n".join(blocks), page, "exec"), {})
    plt.close("all")
    pictures = sorted(tmp_path.glob("*.png"))
    assert [path.name for path in pictures] == sorted(re.findall(r"\(images/(.*?)\)", text))
    for picture in pictures:
        if "SHAPWISE_PICTURES" in os.environ:
            shutil.copy(picture, ROOT / os.environ["SHAPWISE_PICTURES"])
        assert (ROOT / "docs" / "images" / picture.name).exists()

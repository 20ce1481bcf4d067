"""The names of a checkpoint's outputs."""

import json
import shutil
from pathlib import Path

import shapwise

BERT = Path(__file__).parents[1] / "fixtures" / "checkpoints" / "bert"


def test_classes_of_one_name_are_told_apart(tmp_path):
    folder = shutil.copytree(BERT, tmp_path / "folded")
    config = json.loads((folder / "config.json").read_text())
    config["id2label"] = {"0": "neg", "1": "neg", "2": "pos"}
    (folder / "config.json").write_text(json.dumps(config))

    folded = shapwise.Explainer(folder, target="all")(["plot is fun"])
    plain = shapwise.Explainer(BERT, target="all")(["plot is fun"])
    second = shapwise.Explainer(folder, target="neg (1)")("plot is fun")

    assert list(folded.outputs) == ["neg (0)", "neg (1)", "pos"]
    assert folded.predictions.tolist() == plain.predictions.tolist()
    assert second.predictions.ravel().tolist() == [plain.predictions.ravel()[1]]

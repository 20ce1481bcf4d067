"""The small files that studies leave, and from which the pages are made."""

import datetime
import json
from importlib import metadata
from pathlib import Path
from typing import Any

import shapwise
from bench.harness import processor
from reproduce.cache import write_whole
from reproduce.study import ROOT, Lab, Study, Summaries, Summary

COMMITTED = ROOT / "reproduce/summaries"  # those of the small scale
LIBRARIES = ("torch", "transformers", "shap", "captum", "scikit-learn")
WIDTH = 160


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(item) for item in value]
    return float(f"{value:.5g}") if isinstance(value, float) else value


def _laid_out(value: Any, indent: str = "") -> str:
    """JSON with whatever fits on one line left there."""
    line = json.dumps(value, allow_nan=False)
    if not isinstance(value, dict) or len(line) <= WIDTH:
        return line
    inner = indent + " "
    members = [f"{inner}{json.dumps(str(k))}: {_laid_out(v, inner)}" for k, v in value.items()]
    return "{\n" + ",\n".join(members) + f"\n{indent}}}"


def write(folder: Path, study: Study, lab: Lab, findings: Summary) -> None:
    library = shapwise.info()
    about = {
        "settings": repr(study),
        "date": datetime.date.today().isoformat(),
        "processor": processor(),
        "threads": lab.threads,
        "versions": {"shapwise": library["version"]}
        | {name: metadata.version(name) for name in LIBRARIES},
        "core_seconds": sum((lab.pieces.core_seconds | lab.models.core_seconds).values()),
    }
    write_whole(folder / f"{study.name}.json", _laid_out(_rounded(about | findings)) + "\n")


def read(folder: Path) -> Summaries:
    return {path.stem: json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))}

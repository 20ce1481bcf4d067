"""Faithfulness and agreement of one text's rankings, and their means over texts."""

import itertools
import json
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import shapwise
from reproduce.figures import Floats, mean_of
from reproduce.study import Summary
from reproduce.texts.lines import Line

FAITHFULNESS = {"log_odds": -1, "comprehensiveness": 1, "sufficiency": -1}  # the better direction
AGREEMENT = ("spearman", "overlap")
TOPS = (10, 20, 30, 40, 50)
PAPER_TOP = 20  # of its tables
ALL = "all"  # the mean over tops, or over removals

# A lens is a removal, or the name of a reference.
Score = tuple[str, str, str, float | None]  # lens, method, metric, value
Lens = dict[str, dict[str, Floats]]  # by method and metric: [texts, tops]


def _evaluate(
    classifier: shapwise.Explainer,
    lines: Mapping[str, Line],
    reference: Line | None = None,
    ceiling: bool = False,
    **options: Any,
) -> shapwise.Report:
    with tempfile.TemporaryDirectory() as folder:

        def save(name: str, line: Line) -> Path:
            Path(folder, name).write_text(json.dumps(line))
            return Path(folder, name)

        files = {name: save(name, line) for name, line in lines.items()}
        options["reference"] = reference and save("reference", reference)
        return shapwise.evaluate(
            classifier, files, per_row=True, ceiling=ceiling, progress=False, **options
        )


def _scores(report: shapwise.Report, metrics: Sequence[str], lens: str | None) -> list[Score]:
    return [
        (lens or line["remove"], line.get("yardstick", line["file"]), name, line[name])
        for line in report
        for name in metrics
    ]


def faithfulness(
    classifier: shapwise.Explainer, lines: Mapping[str, Line], **options: Any
) -> list[Score]:
    return _scores(_evaluate(classifier, lines, **options), list(FAITHFULNESS), None)


def agreement(classifier: shapwise.Explainer, lines: Mapping[str, Line], name: str) -> list[Score]:
    """With the line of that name."""
    others = {other: line for other, line in lines.items() if other != name}
    return _scores(_evaluate(classifier, others, lines[name], top=TOPS), AGREEMENT, name)


def tabulate(scores: Sequence[Sequence[Score]]) -> dict[str, Lens]:
    """From each text's scores, which come in order of their tops."""
    lists: dict[tuple[str, str, str], list[float | None]] = defaultdict(list)
    for lens, method, metric, value in itertools.chain(*scores):
        lists[lens, method, metric].append(value)
    lenses: dict[str, Lens] = defaultdict(lambda: defaultdict(dict))
    for (lens, method, metric), values in lists.items():
        lenses[lens][method][metric] = np.array(values, float).reshape(len(scores), -1)
    return lenses


def mean_lens(lenses: Sequence[Lens]) -> Lens:
    return {
        method: {name: np.mean([own[method][name] for own in lenses], axis=0) for name in metrics}
        for method, metrics in lenses[0].items()
    }


def _by_top(values: Floats, tops: Sequence[int]) -> Summary:
    figures = {str(top): mean_of(values[:, TOPS.index(top)]) for top in tops}
    return figures | {ALL: mean_of(values.mean(axis=1))}


def summarise(lens: Lens) -> Summary:
    """Each method's means, and each two methods' differences, text by text."""
    return {
        "means": {
            method: {metric: _by_top(values, TOPS) for metric, values in metrics.items()}
            for method, metrics in lens.items()
        },
        "differences": {
            f"{a} - {b}": {m: _by_top(lens[a][m] - lens[b][m], [PAPER_TOP]) for m in lens[a]}
            for a, b in itertools.combinations(lens, 2)
        },
    }

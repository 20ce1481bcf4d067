"""The generated blocks of suboptimal-shapley.md."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from reproduce.figures import Figure
from reproduce.markdown import claims_table, provenance, table
from reproduce.pictures import Picture
from reproduce.study import Summaries, Summary
from reproduce.texts import choices, plots
from reproduce.texts.claims import claims
from reproduce.texts.comparison import PEOPLE, Comparison
from reproduce.texts.data import TITLES
from reproduce.texts.entropy import SURE
from reproduce.texts.example import Example
from reproduce.texts.findings import SHORT_NAMES, gains, mean, methods
from reproduce.texts.judge import AGREEMENT, FAITHFULNESS
from reproduce.texts.models import ROBERTA, Tuned
from reproduce.texts.studies import entropy, studies

# Table 3: the accuracy of BERT-base and of RoBERTa-base.
ACCURACY = {
    "sst2": (90.49, 94.56),
    "yelp2": (96.20, 96.87),
    "snli": (89.44, 90.19),
    "snips": (97.71, 97.85),
    "20ng": (74.48, 73.37),
}
REMOVALS = ("pad", "delete")
TITLES_OF_METRICS = {
    "log_odds": "Log-odds ↓",
    "comprehensiveness": "Comprehensiveness ↑",
    "sufficiency": "Sufficiency ↓",
}


def _study_row(study: Comparison | Example, summary: Summary | None) -> list[object]:
    model, task = study.model, study.task
    title = model.title
    if isinstance(model, Tuned):
        title += f", {model.epochs} epoch{'s' if model.epochs > 1 else ''}"
        title += f" ({summary['model']['id'].removeprefix('sha256:')[:4]})" if summary else ""
    texts = "1"
    if isinstance(study, Comparison):
        texts = f"{summary['texts'] if summary else study.texts}"
        texts += f" of at most {study.longest} words" if study.longest else ""
        texts += f", mean {summary['words']:.0f}" if summary else ""
    row: list[object] = [f"`{study.name}`", TITLES[task], title, texts]
    if not summary:
        return [*row, study.runs * study.samples, "not run", "", ""]
    accuracy = Figure(*summary["model"]["accuracy"]).times(100).text(1)
    return [
        *row,
        study.runs * study.samples,
        f"{accuracy} ({ACCURACY[task][model.network == ROBERTA]:.1f})",
        Figure(*summary["model"]["word_entropy"]).text(2),
        f"{summary['precision']}, {summary['core_seconds'] / 60:.0f}",
    ]


def _entropies(summary: Summary) -> str:
    rows = [
        [own["title"], TITLES[own["task"]], *(Figure(*own[k]).text(2) for k in ("mean", "sure"))]
        for own in summary.get("models", [])
    ]
    return table(["Model", "Words from", "H", f"Share of words below {SURE}"], rows)


def _reweighting_row(summary: Summary, method: str, own: Summary) -> list[str]:
    found = {name: Figure(*figure) for name, figure in own.items()}
    gain = gains(summary, "pad", f"{method}-uw", method)["comprehensiveness"]
    additive = (1 + Figure(*summary["model"]["word_entropy"]).mean) / 2
    return [
        found["correlation"].text(),
        found["slope"].text(2) + (f" ({additive:.2f})" if method == "random" else ""),
        *(found[name].times(100).text(1) for name in ("plain_noise", "noise")),
        *(own.text(3, "+") for own in (found["gain_of_one_run"], gain, found["gain_of_ceiling"])),
    ]


def _reweighting(compared: Mapping[str, Summary]) -> str:
    rows = [
        [f"`{name}`, `{method}`", *_reweighting_row(summary, method, own)]
        for name, summary in compared.items()
        for method, own in summary["reweighting"].items()
    ]
    noise = ["Noise, %: plain", "Reweighted"]
    gained = ["Gain in CM: one run", "All runs", "The ceiling's"]
    return table(["Study", "Correlation", "Slope (if additive)", *noise, *gained], rows)


def _faithfulness(compared: Mapping[str, Summary]) -> str:
    rows = [
        [f"`{name}`" if i == 0 else "", f"`{method}`"]
        + [mean(summary, lens, method, m).text() for lens in REMOVALS for m in FAITHFULNESS]
        for name, summary in compared.items()
        for i, method in enumerate(methods(summary))
    ]
    columns = [f"{SHORT_NAMES[metric]}, `{lens}`" for lens in REMOVALS for metric in FAITHFULNESS]
    return table(["Study", "Method", *columns], rows)


def _agreement(compared: Mapping[str, Summary]) -> str:
    rows = [
        [*((f"`{name}`", lens) if i == 0 else ("", "")), f"`{method}`"]
        + [mean(summary, lens, method, metric).text() for metric in AGREEMENT]
        for name, summary in compared.items()
        for lens in summary["lenses"]
        if lens not in REMOVALS
        for i, method in enumerate(methods(summary, lens))
    ]
    return table(["Study", "With", "Method", "Spearman's rho", "Overlap of the top 20%"], rows)


def _curves(compared: Mapping[str, Summary], lens: str, titles: dict[str, str]) -> list[Picture]:
    chosen = {name: summary for name, summary in compared.items() if lens in summary["lenses"]}
    caption = f"{', '.join(titles.values())}, by {lens}"
    inches = (1.5 + 2.5 * len(titles), 1.4 + 1.7 * len(chosen))
    draw = partial(plots.curves, chosen, lens, titles)
    return [Picture(f"paper-curves-{lens}", caption, inches, draw)] if chosen else []


def _example_pictures(examples: Mapping[str, Summary]) -> list[Picture]:
    kinds = {
        "ranks": ("Figure 1", plots.example_ranks),
        "interactions": ("Figures 2 and 3", plots.example_interactions),
        "cases": ("Figure 7", plots.example_cases),
    }

    def draw(kind: str, summary: Summary, figure: Any) -> None:
        number, plot = kinds[kind]
        plot(summary, figure)
        figure.suptitle(
            f"{number}, on {summary['model']['title']}, which gives the sentence a probability "
            f"of {summary['probability']:.3f} for negative"
        )

    return [
        Picture(f"paper-{name}-{kind}", f"{number}, {name}", (9, 3.2), partial(draw, kind, summary))
        for name, summary in examples.items()
        for kind, (number, _) in kinds.items()
    ]


def _status(scale: str, names: list[str], summaries: Summaries) -> str:
    left = [name for name in names if name not in summaries]
    count = f"At the {scale} scale, {len(names) - len(left)} of {len(names)} studies have been run."
    main = "sst2-bert" if scale == "paper" else "ten-epochs"
    if main in left:
        return f"**{count} `{main}` has not, so there is no verdict on the main claim.**"
    return count


def blocks(scale: str, summaries: Summaries) -> dict[str, str | list[Picture]]:
    planned = studies(scale)
    done = {study.name: summaries[study.name] for study in planned if study.name in summaries}
    examples = {name: own for name, own in done.items() if name.startswith("example")}
    compared = {
        name: summary
        for name, summary in done.items()
        if not name.startswith(("example", "defaults", "precision"))
    }
    names = [study.name for study in (entropy(scale), *planned)]
    header = ["Study", "Data", "Model", "Texts", "m", "Accuracy, % (the paper's)", "H"]
    return {
        "status": _status(scale, names, summaries),
        "claims": claims_table(claims(summaries)),
        "studies": table(
            [*header, "Precision, core-minutes"], [_study_row(s, done.get(s.name)) for s in planned]
        ),
        "entropy": _entropies(summaries.get(entropy(scale).name, {})),
        "reweighting": _reweighting(compared),
        "faithfulness": _faithfulness(compared),
        "curves": [p for lens in REMOVALS for p in _curves(compared, lens, TITLES_OF_METRICS)],
        "agreement": _agreement(compared),
        "overlap": _curves(compared, PEOPLE, {"overlap": "Overlap with people"}),
        "example": _example_pictures(examples),
        "precision": choices.precision_table(done),
        "defaults-dev": choices.defaults_table(done, "dev"),
        "defaults-test": choices.defaults_table(done, "test"),
        "rivals": choices.rivals_table(compared, REMOVALS),
        "provenance": provenance(summaries, names),
    }

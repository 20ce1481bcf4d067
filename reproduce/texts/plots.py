"""The curves of Figures 4, 6, 8, 9 and 13, and the example's Figures 1, 2, 3 and 7."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import stats

from reproduce.pictures import PALETTE, legend_below
from reproduce.study import Summary
from reproduce.texts.example import BASELINES, SENTENCE
from reproduce.texts.findings import mean, methods
from reproduce.texts.judge import TOPS

_COLOURS = {
    "random": PALETTE[0],
    "conditional": PALETTE[1],
    "in-domain": PALETTE[2],
    "greedy": PALETTE[5],
    "mask": PALETTE[3],
    "shap": PALETTE[4],
    "gradients": "#8C6D31",
    "people": "#7B3294",
    "language-model": "#B2DF8A",
    "pad": PALETTE[6],
    "floor": PALETTE[7],
}


def curves(
    studies: Mapping[str, Summary], lens: str, titles: Mapping[str, str], figure: Any
) -> None:
    """A row for each study, and a column for each metric. A dashed line is reweighted."""
    width, height = figure.get_size_inches()
    margins = {"left": 0.8 / width, "right": 0.99, "bottom": 1.1 / height, "top": 1 - 0.3 / height}
    figure.set_layout_engine("none")  # it takes seconds for so many axes
    grid = figure.subplots(len(studies), len(titles), squeeze=False, gridspec_kw=margins)
    for axes, (name, summary) in zip(grid, studies.items(), strict=True):
        axes[0].set_ylabel(name)
        for ax, metric in zip(axes, titles, strict=True):
            ax.set_xticks(TOPS[::2])
            ax.locator_params("y", nbins=3)
            for method in methods(summary, lens):
                means = [mean(summary, lens, method, metric, str(top)).mean for top in TOPS]
                style = "--" if method.endswith("-uw") else "-"
                ax.plot(TOPS, means, style, c=_COLOURS[method.removesuffix("-uw")], label=method)
    for first, last, title in zip(grid[0], grid[-1], titles.values(), strict=True):
        first.set_title(title)
        last.set_xlabel("top k%")
    legend_below(figure, round(figure.get_figwidth() / 1.5))


def example_ranks(summary: Summary, figure: Any) -> None:
    names = [baseline + suffix for suffix in ("", "-uw") for baseline in BASELINES]
    for ax, name in zip(figure.subplots(1, len(names), sharey=True), names, strict=True):
        totals = np.cumsum(summary["scores"][name], axis=0)
        samples = summary["samples"] * np.arange(1, len(totals) + 1)
        ranks = stats.rankdata(-totals, axis=1).T
        for word, own, colour in zip(SENTENCE.words, ranks, PALETTE, strict=False):
            ax.plot(samples, own, marker="o", ms=3, color=colour, label=word)
        ax.set(title=name, xlabel="samples", ylim=(len(ranks) + 0.3, 0.7))
    figure.axes[0].set(ylabel="rank", yticks=range(1, len(SENTENCE.words) + 1))
    legend_below(figure, len(SENTENCE.words))


def _matrix(ax: Any, facts: Summary, title: str) -> None:
    pairs, places = np.array(facts["pairs"]), range(len(facts["words"]))
    most = 1.6 * np.abs(pairs).max()
    ax.imshow(pairs, cmap="RdBu_r", vmin=-most, vmax=most)
    for (source, target), value in np.ndenumerate(pairs):
        if source != target:
            ax.text(target, source, f"{value:+.2f}", ha="center", va="center")
    ax.set_xticks(places, facts["words"])
    ax.set_yticks(places, facts["words"])
    ax.set_title(title)


def example_interactions(summary: Summary, figure: Any) -> None:
    facts = summary["interactions"]
    symmetric, asymmetric, replaced = figure.subplots(1, 3)
    _matrix(symmetric, facts["symmetric"], "Shapley interaction index")
    _matrix(asymmetric, facts["asymmetric"], "Asymmetric, from row to column")
    for shift, word, colour in zip((-0.2, 0.2), ("plot", "script"), PALETTE, strict=False):
        parts = [facts[word]["importance"][0], *(row[0] for row in facts[word]["pairs"][1:])]
        replaced.bar(np.arange(len(parts)) + shift, parts, 0.4, color=colour, label=word)
    replaced.set_xticks(range(len(parts)), ["alone", *facts["plot"]["words"][1:]])
    replaced.set_title("Importance, and edges in")
    replaced.legend(frameon=False)


def example_cases(summary: Summary, figure: Any) -> None:
    for ax, baseline in zip(figure.subplots(1, len(BASELINES)), BASELINES, strict=True):
        cases = summary["cases"][baseline]
        cases = cases + summary["cases"]["paper"] if baseline == "conditional" else cases
        firsts, lasts, with_plot, with_stand_in = zip(*cases, strict=True)
        places = range(len(cases))
        ax.hlines(places, with_plot, with_stand_in, color=PALETTE[-1], lw=1)
        ax.plot(with_plot, places, "o", color=PALETTE[0], label='with "plot"')
        ax.plot(with_stand_in, places, "x", color=PALETTE[1], label="with its stand-in")
        ax.set_yticks(places, [f"{a} is fun but {b}" for a, b in zip(firsts, lasts, strict=True)])
        ax.set(title=baseline, xlabel="probability of negative", xscale="log")
        ax.invert_yaxis()
    legend_below(figure, 2)

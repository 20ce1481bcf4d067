"""The paper's claims, and what our summaries say of each."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import stats

from reproduce.figures import Figure, Verdict, agreed, is_gain, is_within, mean_of, spread_of
from reproduce.markdown import Case, Finding, case
from reproduce.study import Summaries, Summary
from reproduce.texts.comparison import LANGUAGE_MODEL, PEOPLE
from reproduce.texts.example import BASELINES, FAITHFUL_ORDER, SENTENCE
from reproduce.texts.findings import SHORT_NAMES, difference, gains, gains_text, mean
from reproduce.texts.judge import FAITHFULNESS
from reproduce.texts.models import BERT

# Tables 4 to 6: log-odds, comprehensiveness and sufficiency of BERT-base, by padding, at k = 20.
TABLES = {
    "sst2": {
        "random": (-2.6281, 0.3884, 0.0021),
        "conditional": (-2.2590, 0.3515, 0.0272),
        "random-uw": (-3.9181, 0.5533, -0.0090),
        "conditional-uw": (-3.1907, 0.4635, 0.0014),
    },
    "snips": {
        "random": (-1.1928, 0.2436, 0.0029),
        "conditional": (-1.1288, 0.2322, 0.0061),
        "random-uw": (-1.7017, 0.3317, -0.002),
        "conditional-uw": (-1.5808, 0.3100, 0.0008),
    },
    "20ng": {
        "random": (-2.4960, 0.4706, -0.0258),
        "conditional": (-2.7000, 0.5301, -0.0186),
        "random-uw": (-4.1049, 0.7014, -0.0567),
        "conditional-uw": (-3.2504, 0.5952, -0.0356),
    },
}
# Table 4: the standard deviation of comprehensiveness over five runs.
SPREADS = {"random": 0.0082, "conditional": 0.0082, "random-uw": 0.0067, "conditional-uw": 0.0065}
TABLED = {
    "ten-epochs": "sst2",
    "sst2-bert": "sst2",
    "sst2-bert-all": "sst2",
    "snips-bert": "snips",
    "20ng": "20ng",
}
WORDS = {"sst2": 19.24, "snips": 9.08, "20ng": 143.28}  # Table 2: of a text, on average
ALIKE = 0.75  # of that length, at least

# Table 1: Spearman's rho with people, on SST-2.
AGREEMENT = {"random": 0.097, "conditional": 0.115, "random-uw": 0.229, "conditional-uw": 0.182}
WEAK, STRONG = 0.3, 0.5  # our reading of those words, for a correlation
STEADY = 0.1  # and of "robust", for a standard deviation over its mean

SST2 = ("ten-epochs", "ten-epochs-m1000", "sst2-bert")
OTHERS = ("snips-bert", "snli", "yelp", "20ng")
ROBERTAS = ("sst2-roberta", "snips-roberta")
RATED = ("people-sst2", "people-sst2-words", "people-snli", "people-yelp")
EXAMPLE = "example-bert"


def _published_gains(study: str, lens: str, a: str, b: str) -> dict[str, float]:
    figures = TABLES.get(TABLED.get(study, ""), {})
    if lens != "pad" or a not in figures or b not in figures:
        return {}
    rows = zip(FAITHFULNESS.items(), figures[a], figures[b], strict=True)
    return {metric: better * (x - y) for (metric, better), x, y in rows}


def is_like_the_papers(summary: Summary) -> bool:
    """The size of a published gain binds only its own model, on texts of about its length."""
    long_enough = summary["words"] >= ALIKE * WORDS.get(summary["task"], np.inf)
    return bool(long_enough and summary["model"]["title"] == BERT.title)


def _beats(lens: str, a: str, b: str, published: dict[str, float], summary: Summary) -> Finding:
    found = gains(summary, lens, a, b)
    sizes = published if is_like_the_papers(summary) else {}
    verdict = agreed(is_gain(gain, sizes.get(metric)) for metric, gain in found.items())
    entropy = f"; H = {Figure(*summary['model']['word_entropy']).mean:.2f}"
    return gains_text(found) + (entropy if a == f"{b}-uw" else ""), verdict


def _is_steady(method: str, summary: Summary) -> Finding:
    runs = summary["runs"][method]["comprehensiveness"]
    spread = spread_of(runs)
    return spread.text(4), is_within(spread, most=STEADY * abs(float(np.mean(runs))))


def _agrees(method: str, metric: str, least: float, most: float, summary: Summary) -> Finding:
    if method not in summary["lenses"][PEOPLE]["means"]:
        return "needs `--rankings`", Verdict.NOT_RUN
    figure = mean(summary, PEOPLE, method, metric)
    return figure.text(), is_within(figure, least, most)


def _agrees_more(baseline: str, summary: Summary) -> Finding:
    gain = difference(summary, PEOPLE, f"{baseline}-uw", baseline, "spearman")
    return gain.text(3, "+"), is_gain(gain)


def _ranks_nearer(baseline: str, summary: Summary) -> Finding:
    faithful = [-FAITHFUL_ORDER.index(word) for word in SENTENCE.words]

    def nearness(method: str) -> list[float]:
        return [stats.spearmanr(run, faithful).statistic for run in summary["scores"][method]]

    gain = mean_of(np.subtract(nearness(f"{baseline}-uw"), nearness(baseline)))
    return gain.text(2, "+"), is_gain(gain)


def _exactly_above_zero(measure: Callable[[Summary], float], summary: Summary) -> Finding:
    value = measure(summary)
    return f"{value:+.3f}, exact", Verdict.REPRODUCED if value > 0 else Verdict.NOT_REPRODUCED


def _influence(facts: Summary, word: str) -> float:
    return float(np.sum(facts["pairs"], axis=0)[facts["words"].index(word)])


def _fun_opposes(summary: Summary) -> float:
    return -_influence(summary["interactions"]["asymmetric"], "fun")


def _script_leans(summary: Summary) -> float:
    script, plot = (
        summary["interactions"][word]["importance"][0]
        + _influence(summary["interactions"][word], word)
        for word in ("script", "plot")
    )
    return float(script - plot)


def _stand_in_outdoes(summary: Summary) -> float:
    _, _, with_plot, with_stand_in = summary["cases"]["paper"][0]
    return float(with_stand_in - with_plot)


def _faithfulness_claims(summaries: Summaries) -> dict[str, list[Case]]:
    def beats(a: str, b: str, *studies: str, lens: str = "pad") -> list[Case]:
        cases = []
        for study in studies:
            published = _published_gains(study, lens, a, b)
            text = ", ".join(f"{SHORT_NAMES[m]} {gain:+.3f}" for m, gain in published.items())
            find = partial(_beats, lens, a, b, published)
            cases.append(case(summaries, study, text or "above 0", find))
        return cases

    def steady(method: str, study: str) -> Case:
        find = partial(_is_steady, method)
        return case(summaries, study, f"{SPREADS[method]}", find, f"`{study}`, `{method}`")

    every, in_domain = "sst2-bert-all", "sst2-bert-in-domain"
    return {
        "**Reweighting makes the random baseline more faithful** (Figures 4 and 9)": beats(
            "random-uw", "random", *SST2, *OTHERS, *ROBERTAS
        ),
        "And the conditional one": beats(
            "conditional-uw", "conditional", every, *OTHERS, *ROBERTAS
        ),
        "The first holds under deletion too (Figure 8)": beats(
            "random-uw", "random", *SST2, *OTHERS, lens="delete"
        ),
        "And the second": beats("conditional-uw", "conditional", every, *OTHERS, lens="delete"),
        "Reweighted, random beats conditional": beats(
            "random-uw", "conditional-uw", every, *OTHERS
        ),
        "Plain, random beats conditional": beats("random", "conditional", every, "snli", "yelp"),
        "Reweighted conditional beats plain random": beats(
            "conditional-uw", "random", "snips-bert", "20ng"
        ),
        "Stand-ins of the highest entropy beat random ones (Eq. 21)": beats(
            "greedy", "random", every, "snips-bert"
        ),
        "An in-domain language model helps (Figure 5)": beats(
            "in-domain", "conditional", in_domain
        ),
        "The same, reweighted": beats("in-domain-uw", "conditional-uw", in_domain),
        "People's rankings are less faithful than `random-uw` (Figure 13)": beats(
            "random-uw", PEOPLE, *RATED
        ),
        "The seed matters little (Table 4): the standard deviation of CM": [
            steady(method, study)
            for study, baseline in [
                ("ten-epochs", "random"),
                ("sst2-bert", "random"),
                (every, "conditional"),
            ]
            for method in (baseline, f"{baseline}-uw")
        ],
    }


def _agreement_claims(summaries: Summaries) -> dict[str, list[Case]]:
    def rated(sst2: str, elsewhere: str, find: Callable[[Summary], Finding]) -> list[Case]:
        return [case(summaries, s, sst2 if "sst2" in s else elsewhere, find) for s in RATED]

    def more(baseline: str, *studies: str) -> list[Case]:
        gain = AGREEMENT[f"{baseline}-uw"] - AGREEMENT[baseline]
        return [
            case(summaries, s, f"{gain:+.3f}", partial(_agrees_more, baseline)) for s in studies
        ]

    weakly = partial(_agrees, "random-uw", "spearman", -WEAK, WEAK)
    overlap = partial(_agrees, "random-uw", "overlap", 0.45, 0.65)
    strongly = partial(_agrees, LANGUAGE_MODEL, "spearman", STRONG, np.inf)
    return {
        "`random-uw` agrees only weakly with people (Table 1): rho": rated(
            f"{AGREEMENT['random-uw']}", "weak", weakly
        ),
        "It agrees more than `random` does": more("random", *RATED[:2]),
        "`conditional-uw` agrees more than `conditional`": more("conditional", RATED[0]),
        "About half of its top words are people's (Figure 6)": rated(
            "0.45 to 0.65", "0.45 to 0.65", overlap
        ),
        "A language model agrees strongly with people: rho": rated("0.710", "", strongly)[:1],
    }


def _example_claims(summaries: Summaries) -> dict[str, list[Case]]:
    def exact(published: str, measure: Callable[[Summary], float]) -> list[Case]:
        return [case(summaries, EXAMPLE, published, partial(_exactly_above_zero, measure))]

    return {
        "Reweighted, the example's ranking is nearer the paper's faithful one (Figure 1): rho": [
            case(summaries, EXAMPLE, "above 0", partial(_ranks_nearer, b), f"`{EXAMPLE}`, `{b}`")
            for b in BASELINES
        ],
        'The edges into "fun" oppose the class (Figure 2): minus their sum': exact(
            "above 0", _fun_opposes
        ),
        '"script" leans more to the class than "plot" (Figure 3): the difference in bias': exact(
            "above 0", _script_leans
        ),
        'A stand-in can outdo its word (Figure 7): "practice" over "plot"': exact(
            "+0.480", _stand_in_outdoes
        ),
    }


def claims(summaries: Summaries) -> dict[str, list[Case]]:
    parts = _faithfulness_claims, _agreement_claims, _example_claims
    return {claim: cases for part in parts for claim, cases in part(summaries).items()}

"""An audit of 1,000 sentences: whether it finds a planted shortcut, and its time."""

import shapwise
from bench.harness import Bench
from bench.shortcut import HARMLESS_WORDS, SHORTCUT, planted, tuned

N_TEXTS, N_EXPLAINED = 1000, 100


def run(bench: Bench) -> None:
    texts = [text.sides[0] for text in planted(bench, "test", N_TEXTS)]
    explainer = shapwise.Explainer(tuned(bench), threads=bench.threads, progress=False)
    audits = []
    audited, explained, of_terms = bench.race(
        lambda: audits.append(explainer.audit(texts)),
        lambda: explainer(texts[:N_EXPLAINED]),
        lambda: explainer.audit(texts, terms=[SHORTCUT, HARMLESS_WORDS[0]]),
    )
    words = {word["name"]: word for word in audits[0][0]["features"]}
    flagged = sum(words[name]["flagged"] for name in HARMLESS_WORDS)
    work = f"An audit of {N_TEXTS:,} SST-2 sentences"
    rank = list(words).index(SHORTCUT) + 1
    bench.at_most(f"{work}: the shortcut's rank among {len(words):,} words", rank, 3)
    bench.at_least(f"{work}: the shortcut is flagged", words[SHORTCUT]["flagged"], 1)
    share = 100 * flagged / len(HARMLESS_WORDS)
    bench.at_most(f"{work}: flagged among {len(HARMLESS_WORDS)} harmless words", share, 5, "%")
    default = explained.scaled(N_TEXTS / N_EXPLAINED)
    bench.speedup(work, audited, f"explaining each by default (timed on {N_EXPLAINED})", default, 5)
    bench.note(f"{work}, for two terms that a tenth of them hold", str(of_terms))

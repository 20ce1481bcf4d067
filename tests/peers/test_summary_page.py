"""Summaries and comparisons on the page, in a real browser."""

import json

import numpy as np
import pandas as pd

import shapwise
from tests.peers.test_report import browser, show  # noqa: F401 - fixtures

MARKUP = "<img src=x>"


def rows(shift=0):
    for index, noise in enumerate(np.random.default_rng(0).normal(0, 0.1, 20)):
        values = [noise, 3 + shift + index / 19, -noise]
        spans = zip(["😀", "gem", MARKUP], [0, 2, 6], [1, 5, 17], values, strict=True)
        features = [{"name": n, "start": a, "end": b, "value": v} for n, a, b, v in spans]
        own = {"index": index, "text": f"😀 gem {MARKUP} {index}", "features": features}
        yield own | {"additive": True, "method": {"estimator": "walks"}}


def test_a_flagged_word_leads_to_its_strongest_row(show):  # noqa: F811
    page = show(rows())
    assert page.each(".tested tbody .value")[0] == "+3.50 *"
    assert page.each(".tested .flag") == [" *", "", ""]
    page.run("document.querySelector('.tested button').focus()")
    page.press("Enter")
    assert page.each(".examples mark") == ["gem"] * 3
    assert page.each(".examples dd")[0] == f"😀 gem {MARKUP} 19"
    page.press("Tab", "Enter")
    assert page.each(".rows [aria-selected] .title") == ["Row 19"]


def test_a_comparison_shows_both_sides(show, browser, tmp_path):  # noqa: F811
    for name, shift in ("before", 0), ("after", 2):
        (tmp_path / name).write_text("\n".join(map(json.dumps, rows(shift))))
    shapwise.compare(tmp_path / "before", tmp_path / "after").save(tmp_path / "changes.html")
    browser.open(tmp_path / "changes.html")
    assert browser.each(".tested tbody tr:first-child td:not(.plot)")[::2] == [
        "+2.00 *",
        "+3.50 → +5.50",
    ]


def test_the_rest_of_a_text_has_a_bar_but_no_mark(browser, checkpoints, tmp_path):  # noqa: F811
    audit = shapwise.Explainer(checkpoints / "distilbert").audit("plot is fun", terms=["is"])
    audit.rows.save(tmp_path / "rows.html")
    browser.open(tmp_path / "rows.html")
    assert browser.each("p.text mark") == ["is"]
    assert "(the rest of the text)" in browser.each(".name")


def test_a_loss_and_its_drift_show_their_means(browser, examples, tmp_path):  # noqa: F811
    loans = pd.read_csv(examples / "loans.csv")
    explainer = shapwise.Explainer(examples / "loans-xgboost.json", loans[:20])
    rows, drift = explainer.loss(loans, "defaulted"), explainer.drift(loans[:99], loans[99:])
    for results, line, key in (rows, rows.summary()[0], "mean"), (drift, drift[0], "change"):
        results.save(tmp_path / f"{key}.html")
        browser.open(tmp_path / f"{key}.html")
        shown = browser.each(".tested tbody .value")
        numbers = [float(text.strip(" *~").replace("\N{MINUS SIGN}", "-")) for text in shown]
        np.testing.assert_allclose(numbers, [f[key] for f in line["features"]], atol=1e-3)
    assert browser.each(".note")[0].startswith("The mean prediction went from")

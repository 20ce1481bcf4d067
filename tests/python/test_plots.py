"""The plots: what they draw is read back from the axes."""

import io
import json

import matplotlib
import numpy as np
import pytest

import shapwise

matplotlib.use("agg")
import matplotlib.dates
import matplotlib.pyplot as plt

TEXTS = ["plot is fun but confusing", "fun is fun", "the plot is confusing"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture
def table(examples, loans):
    return shapwise.Explainer(examples / "loans-forest.safetensors").interactions(loans)


def labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_bars_and_whiskers_are_the_rows_numbers(table):
    row, ax = table[0], plt.subplots()[1]
    assert shapwise.plots.bar(row, ax=ax) is ax
    reasons = row.top(99)
    assert [label.split(" = ")[0] for label in labels(ax)] == [r.name for r in reasons]
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], [r.value for r in reasons])
    whiskers = [segment[:, 0] for segment in ax.collections[0].get_segments()]
    np.testing.assert_allclose(whiskers, [[r.low, r.high] for r in reasons])
    hollow = [bar.get_facecolor() == (1, 1, 1, 1) for bar in ax.patches]
    assert hollow == [r.low <= 0 <= r.high for r in reasons]


def test_a_waterfall_runs_from_base_to_prediction(table):
    ax = shapwise.plots.waterfall(table[0], 3)
    top, *_, bottom = ax.patches
    assert labels(ax)[-1] == f"{len(table.feature_names) - 2} others"
    assert bottom.get_x() == pytest.approx(table.base_values[0], abs=1e-6)
    assert top.get_x() + top.get_width() == pytest.approx(table.predictions[0])


def test_plots_of_many_rows_hold_every_row(table):
    means = np.abs(table.values).mean(axis=0)
    bars = shapwise.plots.bar(table).patches
    np.testing.assert_allclose([bar.get_width() for bar in bars], np.sort(means)[::-1])
    dots = shapwise.plots.beeswarm(table).collections[1].get_offsets()
    np.testing.assert_allclose(dots[:, 0], table.values[:, means.argmax()])
    for name in ["purpose", "years_employed"]:  # labels; missing cells
        dots = shapwise.plots.dependence(table, name, color="income").collections[1].get_offsets()
        np.testing.assert_array_equal(dots[:, 1], table.values[:, table.feature_names.index(name)])
        assert np.isfinite(dots).all()


def test_pairs_are_drawn_in_their_direction(checkpoints):
    result = shapwise.Explainer(checkpoints / "distilbert", index="asymmetric").interactions(
        TEXTS[0]
    )
    image = shapwise.plots.heatmap(result).images[0].get_array().filled(np.nan)
    np.testing.assert_array_equal(image, result.interaction_values[0])
    ax = shapwise.plots.graph(result, 1)
    spots = {text.get_text(): text.get_position() for text in ax.texts}
    (arrow,) = [text for text in ax.texts if getattr(text, "arrow_patch", None)]
    assert (arrow.xyann, arrow.xy) == tuple(spots[name] for name in result[0].pairs[0].names)


def test_words_and_faithfulness(checkpoints):
    explainer = shapwise.Explainer(checkpoints / "distilbert", target="all")
    result = explainer(TEXTS)
    with pytest.raises(ValueError, match="choose one with output="):
        shapwise.plots.words(result)
    shown = labels(shapwise.plots.words(result, output="POSITIVE"))
    assert sorted(shown) == ["confusing (2)", "fun (3)", "is (3)", "plot (2)"]
    scores = shapwise.evaluate(explainer, {"_ours": result})
    ax = shapwise.plots.faithfulness(scores, "sufficiency")
    ours = [line["sufficiency"] for line in scores if line["file"] == "_ours"]
    np.testing.assert_allclose(np.array(ax.containers[0][0].get_ydata(), float), ours)
    assert len(ax.get_legend().get_texts()) == 3


def test_a_words_whisker_is_its_deviation_over_texts(tmp_path):
    explainer = shapwise.Explainer(lambda texts: [text.count("a") ** 2 for text in texts])
    result = explainer(["a", "a a a"])  # each "a" is worth 1, and then 3
    (whisker,) = shapwise.plots.words(result).collections[0].get_segments()
    np.testing.assert_allclose(whisker[:, 0], [2 - 2**0.5, 2 + 2**0.5])

    result.save(path := tmp_path / "two.jsonl")
    path.write_text(path.read_text().replace('"delete"', '"mask"', 1))
    with pytest.raises(ValueError, match="mix models, baselines or scales"):
        shapwise.plots.words(shapwise.load(path))


def test_users_text_stays_text():
    names = [r"$\broken{$", "$x$", "<script>", "a\x1b[2J"]
    row = {"text": " ".join(names), "words": names}
    explainer = shapwise.Explainer(
        lambda texts: [len(text) ** 2 for text in texts], outputs=[names[0]]
    )
    result = explainer.interactions([row, row])
    for plot, shown in [
        ("bar", 0),
        ("waterfall", 0),
        ("heatmap", 0),
        ("graph", 0),
        ("words", slice(2)),
    ]:
        picture = io.StringIO()
        with plt.rc_context({"svg.fonttype": "none"}):
            getattr(shapwise.plots, plot)(result[shown]).figure.savefig(picture, format="svg")
        assert "$x$" in picture.getvalue()
        assert "<script>" not in picture.getvalue()
        assert "\x1b" not in picture.getvalue()


@pytest.fixture
def made_up(tmp_path):
    """Results from each row's features."""

    def load(rows, base=0):
        lines = [
            {"output": "y", "scale": "raw", "additive": True, "features": features, "base": base}
            | {"prediction": base + sum(feature["value"] for feature in features)}
            for features in rows
        ]
        (tmp_path / "made.jsonl").write_text("\n".join(map(json.dumps, lines)))
        return shapwise.load(tmp_path / "made.jsonl")

    return load


@pytest.mark.parametrize(
    ("levels", "codes"),
    [
        (["low", "mid", "high"], [0, 1, 2]),  # the category's own order
        (["low", "high", "hgih", "lwo"], [0, 1, 2, 2]),  # and then unseen labels
        (["2", "9", "10"], [1, 2, 0]),  # the alphabet's, which nobody chose
        (["week 2", "week 10", "Week 11"], [None] * 3),
        (["(-10, -2]", "(-2, 5]", "(5, 10]", "(10, 20]"], [None] * 4),
        (["-1.5", "0.25", "0.5", "1e3"], [None] * 4),
        ([1, 2, "3+"], [None] * 3),
    ],
)
def test_categories_stand_in_their_order(made_up, levels, codes):
    cells = [
        {"name": "x", "data": level, "value": rank} | ({} if code is None else {"code": code})
        for rank, (level, code) in enumerate(zip(levels, codes, strict=True))
    ]
    ax = shapwise.plots.dependence(made_up([[cell] for cell in cells[::-1]]), "x", color="x")
    assert [tick.get_text() for tick in ax.get_xticklabels()] == list(map(str, levels))
    assert labels(ax.figure.axes[1]) == list(map(str, levels))
    places, ranks = ax.collections[0].get_offsets().T
    np.testing.assert_array_equal(places.round(), ranks)


def test_dates_stand_on_a_time_axis_and_gaps_beside_it(made_up):
    days = ["2024-03-01", "2023-12-31 12:00:00", None, "2024-01-02T00:00:00"]
    result = made_up([[{"name": "day", "data": day, "value": 1}] for day in days])
    ax = shapwise.plots.dependence(result, "day")
    places = ax.collections[0].get_offsets()[:, 0]
    known = np.array([day for day in days if day], "datetime64[s]")
    np.testing.assert_array_equal(places[[0, 1, 3]], matplotlib.dates.date2num(known))
    assert places.argmin() == 2
    assert [text.get_text() for text in ax.texts] == ["missing"]


def test_long_names_and_close_numbers_stay_apart(made_up):
    names = [f"{'a' * 90}{middle}{'z' * 90}" for middle in ("north", "south")]
    cells = [(names[0], 1700000051, 0.1234), (names[1], 1700000052, 0.1231), ("x", 1, 1e-9)]
    cells.append(("x ", 1.0000001, 0))
    row = [dict(zip(("name", "data", "value"), cell, strict=True)) for cell in cells]
    result = made_up([row, row], base=1e6)
    for ax in [shapwise.plots.bar(result), shapwise.plots.beeswarm(result)]:
        shown = [label.replace("\n", "") for label in labels(ax)]
        assert ["north" in shown[0], "south" in shown[1], shown[2:]] == [True, True, ["x", '"x "']]
    ax = shapwise.plots.waterfall(result[0])
    assert [label.split("= ")[1] for label in labels(ax)] == [str(cell[1]) for cell in cells]
    assert [text.get_text() for text in ax.texts] == ["+0.1234", "+0.1231", "+1e-09", "0"]
    assert ax.get_title() == "From the base, 1000000, to the prediction, 1000000.2"


def test_plots_mark_unknown_words_and_say_what_they_leave_out(checkpoints):
    explainer = shapwise.Explainer(checkpoints / "distilbert", target="POSITIVE", budget=128)
    result = explainer(["fun \u00a7 fun", "Fun \u00a7", "plot is fun . the plot is fun . " * 4])
    assert set(labels(shapwise.plots.bar(result[0]))) == {"fun (1)", "fun (2)", "\u00a7 [unknown]"}
    ax = shapwise.plots.words(result, 1)
    assert "1 of 2 words; 2 of 3 rows; 1 explained by sentences" in ax.get_xlabel()


def test_labels_that_the_background_lacks_stand_in_order_too():
    towns = ["Ayr", "Bude", "Crewe", "Deal", "Ely", "Fowey"]
    rows = np.array([[town] for town in towns[::-1]], object)
    result = shapwise.Explainer(lambda t: list(map(len, t[:, 0])), rows[1:3])(rows)
    ax = shapwise.plots.dependence(result, 0)
    assert [tick.get_text() for tick in ax.get_xticklabels()] == towns


def test_rounding_is_neither_drawn_nor_a_reason():
    rows = np.random.default_rng(0).normal(size=(4, 6))
    explainer = shapwise.Explainer(lambda t: 1e6 + t[:, 0] * t[:, 1] + t[:, 2] + t[:, 3], rows)
    row = explainer.interactions(rows[0])[0]
    assert len(row.top(9)) == 4
    names = [text.get_text() for text in shapwise.plots.graph(row).texts]
    assert [name for name in names if name.startswith("x")] == ["x0", "x1"]


def test_a_wrong_argument_is_named(table):
    with pytest.raises(ValueError, match="many rows"):
        shapwise.plots.beeswarm(table[0])
    with pytest.raises(TypeError, match="not a ndarray"):
        shapwise.plots.bar(table.values)
    with pytest.raises(ValueError, match="no feature 99"):
        shapwise.plots.dependence(table, 99)


@pytest.mark.parametrize("cells", [["a", "b", "a", "a", None], [3, 7, 3, 3, None]])
def test_each_category_has_its_mean_quartiles_and_count(made_up, cells):
    values = [1, 5, 2, 6, -1]
    rows = [[{"name": "x", "data": c, "value": v}] for c, v in zip(cells, values, strict=True)]
    ax = shapwise.plots.dependence(made_up(rows), "x", categorical=True)
    assert [tick.get_text() for tick in ax.get_xticklabels()] == list(map(str, cells[:2]))
    assert [line[0, 1] for line in ax.collections[1].get_segments()] == [-1, 3, 5]
    assert (ax.patches[1].get_y(), ax.patches[1].get_height()) == (1.5, 2.5)
    assert [tick.get_text() for tick in ax.child_axes[0].get_xticklabels()] == ["1", "3", "1"]


@pytest.mark.filterwarnings("error")  # matplotlib warns of each letter that no font has
def test_a_plot_finds_a_font_for_its_script(made_up, tmp_path, monkeypatch):
    from fontTools import ttLib
    from matplotlib import font_manager

    font = ttLib.TTFont(font_manager.findfont("cmr10"))  # now with one Thai letter, as "Siam"
    for table in font["cmap"].tables:
        table.cmap |= {ord("ก"): "A"} if table.isUnicode() else {}
    for name in font["name"].names:
        name.string = "Siam"
    font.save(tmp_path / "siam.ttf")
    (tmp_path / "broken.ttf").write_text("no font")
    monkeypatch.setattr(
        font_manager, "findSystemFonts", lambda: list(map(str, tmp_path.glob("*.ttf")))
    )
    ax = shapwise.plots.bar(made_up([[{"name": "ก", "data": 1, "value": 1}]]))
    ax.figure.savefig(io.BytesIO())
    assert ax.get_yticklabels()[0].get_fontfamily()[-1] == "Siam"

"""Parquet and Arrow, in and out, from Python and from the installed command."""

import json
import shutil
from datetime import UTC, datetime
from decimal import Decimal

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
import xgboost
from pyarrow import feather

import shapwise
from shapwise import _parquet, _writing


@pytest.fixture
def model(examples):
    return examples / "loans-xgboost.json"


@pytest.fixture
def table(loans):
    return pa.Table.from_pandas(loans.astype({"purpose": "category"})).replace_schema_metadata()


@pytest.fixture
def rows(table, tmp_path):
    pq.write_table(table, tmp_path / "rows.parquet", row_group_size=7)
    return tmp_path / "rows.parquet"


def values_of(table):
    return np.column_stack([table[name] for name in table.column_names if name.endswith("_value")])


def test_every_source_gives_the_frames_values(model, loans, table, rows, tmp_path):
    feather.write_feather(table, tmp_path / "rows.feather", chunksize=9)
    with pa.ipc.new_stream(tmp_path / "stream", table.schema) as stream:
        stream.write_table(table, 11)
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "_SUCCESS").touch()
    for part in range(12):
        pq.write_table(table.slice(5 * part, 5), tmp_path / "parts" / f"part.{part}.parquet")
    explainer = shapwise.Explainer(model, keep="id")
    expected = explainer(loans).to_frame("wide")
    files = [tmp_path / name for name in ("rows.feather", "stream", "parts")]
    for source in (str(rows), *files, table.to_reader(13), ds.dataset(rows)):
        pd.testing.assert_frame_equal(explainer(source).to_frame("wide"), expected)
    np.testing.assert_array_equal(
        shapwise.Explainer(model, rows)(loans).values,
        shapwise.Explainer(model, loans)(loans).values,
    )


def test_a_folder_that_is_not_one_table_is_refused(model, table, tmp_path):
    explainer = shapwise.Explainer(model)
    pq.write_table(table, tmp_path / "1.parquet")
    pq.write_table(table.drop_columns("income"), tmp_path / "2.parquet")
    with pytest.raises(ValueError, match='differ in the column "income"'):
        explainer(tmp_path)
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(ValueError, match="deleted rows"):
        explainer(tmp_path)


def test_a_partitions_folder_gives_its_column(model, loans, tmp_path):
    loans.to_parquet(tmp_path / "parts", partition_cols=["purpose"])
    explainer = shapwise.Explainer(model, keep=["id", "purpose"])
    found = explainer(tmp_path / "parts").to_frame("wide").sort_values("id", ignore_index=True)
    pd.testing.assert_frame_equal(found, explainer(loans).to_frame("wide"))


@pytest.mark.parametrize("read", [pq.read_table, feather.read_table])
def test_a_long_stream_keeps_types_and_places(model, table, tmp_path, monkeypatch, read):
    """The first batch has only bad rows, and each row group has its own dictionary."""
    monkeypatch.setattr(_writing, "_GROUP_ROWS", 1)
    count, bad = 9000, 4100
    rows = table.take(np.arange(count) % len(table))
    kept = {
        "big": pa.array([None, 2**64 - 1, 7] * 3000, pa.uint64()),
        "sum": pa.array([Decimal("1234567890123456789.01"), None] * 4500, pa.decimal128(30, 2)),
        "at": pa.array(
            [datetime(2024, 10, 27, tzinfo=UTC), None] * 4500, pa.timestamp("ns", "UTC")
        ),
        "tags": pa.array([["a"], None, []] * 3000),
        "shop": pa.array([f"s{row // 2000}" for row in range(count)]).dictionary_encode(),
    }
    incomes = pa.array(["a lot"] * bad + list(map(str, rows["income"].to_pylist()[bad:])))
    given = pa.table(
        {**dict(zip(rows.column_names, rows.columns, strict=True)), **kept, "income": incomes}
    )
    with pq.ParquetWriter(tmp_path / "in.parquet", given.schema) as writer:
        for first in range(0, count, 2000):
            part = given.slice(first, 2000).drop_columns("shop")
            shops = pa.array([f"s{first // 2000}"] * len(part)).dictionary_encode()
            writer.write_table(part.append_column("shop", shops))
    out = tmp_path / ("out.parquet" if read is pq.read_table else "out.arrow")
    explainer = shapwise.Explainer(model, keep=list(kept))
    with pytest.warns(UserWarning, match=f"{bad} rows have no result; row 0"):
        explainer.write(tmp_path / "in.parquet", out)
    found = read(out)
    assert found["index"].to_pylist() == list(range(count))
    for name, cells in kept.items():
        assert (found[name].type, found[name].to_pylist()) == (cells.type, cells.to_pylist())
    assert found["error"].is_valid().to_pylist() == [row < bad for row in range(count)]
    assert found["income_value"].null_count == bad
    expected = shapwise.Explainer(model)(rows.slice(bad))
    np.testing.assert_array_equal(values_of(found.slice(bad)), expected.values)
    ran = json.loads(found.schema.metadata[b"shapwise"])
    assert (ran["scale"], ran["method"]) == ("log-odds", expected[0].method)


def test_saved_and_streamed_files_hold_the_frames(model, rows, tmp_path):
    explainer = shapwise.Explainer(model, keep="id")
    result = explainer(rows)
    for options, expected in [
        ({}, result.to_frame("wide", "pyarrow")),
        ({"layout": "long"}, result.to_frame("long", "pyarrow")),
        (
            {"reasons": 2, "reasons_by": "negative"},
            result.reasons(2, "negative", library="pyarrow"),
        ),
    ]:
        result.save(tmp_path / "saved.parquet", **options)
        explainer.write(rows, tmp_path / "streamed.parquet", **options)
        assert pq.read_table(tmp_path / "saved.parquet").equals(expected)
        assert pq.read_table(tmp_path / "streamed.parquet").equals(expected)


def test_polars_own_files_keep_their_columns(model, loans, tmp_path):
    rows = pl.from_pandas(loans).with_columns(
        pl.col("purpose").cast(pl.Categorical), ids=pl.concat_list("id"), pair=pl.struct("id")
    )
    rows.write_ipc(tmp_path / "rows.arrow")
    keep = ["id", "purpose", "ids", "pair"]
    explainer = shapwise.Explainer(model, keep=keep)
    explainer.write(tmp_path / "rows.arrow", tmp_path / "out.parquet")
    found = pl.read_parquet(tmp_path / "out.parquet")
    assert found[keep].equals(rows[keep])
    np.testing.assert_array_equal(
        values_of(found.to_arrow()), explainer(loans.assign(ids=0, pair=0)).values
    )


@pytest.mark.filterwarnings("ignore:1 rows have no result")
def test_texts_come_long(checkpoints, tmp_path):
    pq.write_table(pa.table({"id": [7, 8, 9], "text": [None, "plot is", "fun"]}), tmp_path / "in")
    shapwise.Explainer(checkpoints / "distilbert", keep="id").write(
        tmp_path / "in", tmp_path / "o.pq"
    )
    found = pq.read_table(tmp_path / "o.pq").to_pydict()
    assert (found["id"], found["feature"]) == ([7, 8, 8, 9], [None, "plot", "is", "fun"])
    assert found["start"] == [None, 0, 5, 0]


def test_no_rows_give_a_file_without_rows(model, table, tmp_path):
    pq.write_table(table.slice(0, 0), tmp_path / "in.parquet")
    shapwise.Explainer(model, keep="id").write(
        tmp_path / "in.parquet", tmp_path / "o.pq", reasons=1
    )
    found = pq.read_table(tmp_path / "o.pq")
    assert (len(found), {"id", "reason_1"} <= set(found.column_names)) == (0, True)


def test_live_models_get_categories_and_missing_cells(loans, tmp_path):
    frame = loans.drop(columns="id").astype({"purpose": "category"})
    frame.loc[3, "purpose"] = None
    model = lightgbm.LGBMRegressor(
        n_estimators=5, min_child_samples=2, min_data_per_group=2, verbose=-1
    )
    model.fit(frame, (frame["purpose"] == "debt") + frame["years_employed"].isna() / 2)
    frame.set_index(loans["id"]).to_parquet(tmp_path / "in.parquet")
    result = shapwise.Explainer(model)(tmp_path / "in.parquet")
    np.testing.assert_allclose(
        result.values, model.predict(frame, pred_contrib=True)[:, :-1], atol=1e-6
    )
    sampled = shapwise.Explainer(model.predict, tmp_path / "in.parquet")(frame.head(3))
    np.testing.assert_allclose(sampled.predictions, model.predict(frame.head(3)))


@pytest.mark.parametrize("keep", [None, "applicant", "purpose"])
@pytest.mark.parametrize(
    "index",
    [
        pd.Index([f"A{number}" for number in range(60)], name="applicant"),
        pd.RangeIndex(900, 780, -2, name="applicant"),  # which the file holds in no column
        pd.MultiIndex.from_product([["north", "south"], range(30)], names=["branch", "applicant"]),
    ],
)
def test_a_stored_index_is_kept_as_the_frames_is(model, loans, tmp_path, monkeypatch, index, keep):
    monkeypatch.setattr(_parquet, "_ROWS_READ", 7)
    frame, explainer = loans.set_axis(index), shapwise.Explainer(model, keep=keep)
    frame.to_parquet(tmp_path / "in.parquet")
    found = explainer(tmp_path / "in.parquet").reasons(2)
    pd.testing.assert_frame_equal(found, explainer(frame).reasons(2))
    explainer.write(tmp_path / "in.parquet", tmp_path / "out.parquet", reasons=2)
    expected = explainer(frame).reasons(2, library="pyarrow")
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == expected.to_pylist()


def test_a_writers_own_order_of_labels_is_never_taken_for_codes(tmp_path):
    codes = np.repeat([0, 1, 2], 20)
    model = xgboost.XGBRegressor(n_estimators=3, enable_categorical=True, feature_types=["c"])
    explainer = shapwise.Explainer(model.fit(codes[:, None], codes))
    pq.write_table(pa.table({"shop": pa.array(["c", "a"]).dictionary_encode()}), tmp_path / "in")
    with pytest.raises(ValueError, match="one known order"):
        explainer(tmp_path / "in")


def test_an_output_is_never_torn_nor_an_input(model, table, rows, examples, tmp_path):
    explainer, before = shapwise.Explainer(model), rows.read_bytes()
    (tmp_path / "link.parquet").symlink_to(rows)
    with pytest.raises(ValueError, match="overwrite"):
        explainer.write(rows, tmp_path / "link.parquet")
    assert rows.read_bytes() == before
    text = shutil.copy(examples / "loans.csv", tmp_path / "rows.csv")
    with pytest.raises(ValueError, match="overwrite"):
        explainer.write(text, text)
    assert text.read_bytes() == (examples / "loans.csv").read_bytes()

    def failing():
        yield table
        raise RuntimeError("lost")

    (tmp_path / "old.parquet").write_bytes(b"old")
    with pytest.raises(RuntimeError, match="lost"):
        explainer.write(failing(), tmp_path / "old.parquet")
    assert (tmp_path / "old.parquet").read_bytes() == b"old"
    (tmp_path / "cut.parquet").write_bytes(before[:-20])
    with pytest.raises(ValueError, match=r"cut\.parquet; it may be damaged"):
        explainer(tmp_path / "cut.parquet")


@pytest.mark.parametrize(
    "words", [["explain", "--keep", "id,purpose", "--reasons", 2], ["audit", "--by", "purpose"]]
)
def test_the_installed_command_reads_them(installed, command, model, loans, rows, tmp_path, words):
    loans.to_csv(tmp_path / "rows.csv", index=False)
    words = [*words, "--model", model, "--format", "csv"]
    ours = installed(*words, "--input", rows, "--background", rows)
    text = command(*words, "--input", tmp_path / "rows.csv", "--background", tmp_path / "rows.csv")
    assert (ours.returncode, ours.stderr, ours.stdout) == (0, "", text.stdout)


def test_the_installed_command_writes_them(installed, model, loans, tmp_path):
    loans.astype({"income": object}).replace({42600: "a lot"}).to_csv(
        tmp_path / "rows.csv", index=False
    )
    words = ["--model", model, "--input", tmp_path / "rows.csv", "--keep", "id"]
    run = installed("predict", *words, "--output", tmp_path / "out.parquet")
    assert (run.returncode, "row 0: line 2" in run.stderr) == (1, True)
    found = pq.read_table(tmp_path / "out.parquet")
    assert found["id"].to_pylist() == loans["id"].tolist()
    np.testing.assert_array_equal(
        found["1_prediction"][1:], shapwise.Explainer(model).predict(loans)[1:, 1]
    )
    run = installed(
        "explain", *words, "--output", tmp_path / "out.parquet", "--scale", "probability"
    )
    assert (run.returncode > 0, "--background" in run.stderr) == (True, True)
    assert pq.read_table(tmp_path / "out.parquet").equals(found)


def test_the_bare_command_names_the_remedy(command, model, rows, examples, tmp_path):
    for words in (
        ["--input", rows],
        ["--input", examples / "loans.csv", "--output", tmp_path / "o.pq"],
    ):
        run = command("explain", "--model", model, *words)
        assert run.returncode
        assert 'pip install "shapwise[arrow]"' in run.stderr
    assert not (tmp_path / "o.pq").exists()

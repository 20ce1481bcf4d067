"""From Parquet to Parquet: peak memory, and the cost of reason codes against the values alone."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import xgboost
from pyarrow import parquet

import shapwise
from bench.harness import Bench, peak_megabytes
from bench.trees_data import census

MANY, FEW = 5_000_000, 100_000
SCRIPT = "import sys; from shapwise._command import main; sys.exit(main())"


def parquet_file(bench: Bench, n_rows: int) -> Path:
    """One row group. Each column is drawn by itself from Census, and there is a text id."""
    path = bench.cache / f"census-{n_rows}.parquet"
    if not path.exists():
        random = np.random.default_rng(0)
        columns = {name: random.choice(cells, n_rows) for name, cells in census(bench)[0].items()}
        table = pa.table({"id": pa.array(np.arange(n_rows)).cast(pa.string()), **columns})
        parquet.write_table(table, path, row_group_size=n_rows)
    return path


def model_file(bench: Bench, n_trees: int, depth: int) -> Path:
    path = bench.cache / f"census-{n_trees}x{depth}.json"
    if not path.exists():
        model = xgboost.XGBClassifier(n_estimators=n_trees, max_depth=depth, n_jobs=bench.threads)
        model.fit(*census(bench)).save_model(path)
    return path


def memory(bench: Bench) -> None:
    """A small model, since the rows are what could grow. The script is what the command starts."""
    model, output = model_file(bench, 20, 3), bench.cache / "reasons.parquet"
    for name, words in [("values", []), ("4 reasons", ["reasons", 4])]:
        peaks = []
        for n_rows in (MANY // 10, MANY):
            start = [sys.executable, "-c", SCRIPT, "explain", "parquet", "threads", bench.threads]
            files = ["model", model, "input", parquet_file(bench, n_rows), "output", output]
            peaks.append(peak_megabytes([*start, *files, "keep", "id", *words]))
        output.unlink()
        bench.at_most(f"Parquet to Parquet, {name}, {MANY:,} rows", peaks[1], 500, " MB")
        bench.note(f"The same, {MANY // 10:,} rows", f"{peaks[0]:.0f} MB")


def cost(bench: Bench, n_trees: int, depth: int) -> None:
    rows = parquet_file(bench, FEW)
    frame = parquet.read_table(rows).to_pandas().drop(columns="id")
    model = model_file(bench, n_trees, depth)
    explainer = shapwise.Explainer(model, threads=bench.threads, progress=False)
    command = [bench.build / "shapwise", "explain", "--threads", bench.threads, "--model", model]
    text = ["--input", bench.cache / "reasons-rows.csv", "--output", bench.cache / "reasons.csv"]
    frame.to_csv(text[1], index=False)

    def run_command(*words: object) -> None:
        subprocess.run(list(map(str, [*command, *text, *words])), check=True)

    output = bench.cache / "reasons.parquet"
    races = {
        "a data frame": (lambda: explainer(frame).values, lambda: explainer(frame).reasons(4)),
        "Parquet": (
            lambda: explainer.write(rows, output),
            lambda: explainer.write(rows, output, reasons=4),
        ),
        "CSV, by the command": (run_command, lambda: run_command("--reasons", 4)),
    }
    for name, calls in races.items():
        values, reasons = bench.race(*calls)
        work = f"4 reasons over the values alone ({values}), {n_trees} trees, {name}"
        bench.at_most(work, reasons.median / values.median, 1.3, "x")
    for path in (output, *text[1::2]):
        Path(str(path)).unlink()


def run(bench: Bench) -> None:
    cost(bench, 200, 6)
    cost(bench, 20, 3)  # whose values cost so little that choosing and writing show
    memory(bench)

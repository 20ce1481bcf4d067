"""How the command's time and peak memory grow with rows, trees, threads and the background."""

import functools
import os
import subprocess
from pathlib import Path

import pandas as pd

from bench.harness import Bench, peak_megabytes
from bench.trees_data import ROWS, census, explain_command, table_file


def measure(bench: Bench, commands: dict[str, list[object]]) -> None:
    peaks: dict[str, float] = {}

    def run_one(work: str) -> None:
        peaks[work] = peak_megabytes(commands[work])

    timings = bench.race(*(functools.partial(run_one, work) for work in commands))
    for work, timing in zip(commands, timings, strict=True):
        bench.note(f"The command: {work}", f"{timing}, {peaks[work]:.0f} MB")


def measure_growth(bench: Bench, x: pd.DataFrame) -> None:
    """From the file of rows to JSON Lines, which are dropped."""
    usual = explain_command(bench, "xgboost", bench.threads)
    large = explain_command(bench, "xgboost-2000", bench.threads)
    few, many = table_file(bench, x, ROWS), table_file(bench, x, 10 * ROWS)
    commands = {
        f"{ROWS:,} rows, 200 trees": [*usual, "--input", few],
        "as CSV": [*usual, "--input", few, "--format", "csv"],
        "ten times the rows": [*usual, "--input", many],
        "ten times the trees": [*large, "--input", few],
        f"against {ROWS:,} background rows": [*usual, "--input", few, "--background", few],
        "against ten times those": [*usual, "--input", few, "--background", many],
    }
    for threads in sorted({1, 10 * bench.threads} - {bench.threads}):
        work = f"--threads {threads} on {len(os.sched_getaffinity(0))} cores"
        commands[work] = [*explain_command(bench, "xgboost", threads), "--input", few]
    measure(bench, commands)


def measure_threads(bench: Bench, x: pd.DataFrame) -> None:
    """Two commands side by side share nothing, so they show what the machine allows."""
    one, two = (explain_command(bench, "xgboost", threads) for threads in (1, 2))

    def run_together(rows: Path, *commands: list[object]) -> None:
        lines = [list(map(str, [*command, "--input", rows])) for command in commands]
        running = [subprocess.Popen(line, stdout=subprocess.DEVNULL) for line in lines]
        if any([process.wait() for process in running]):
            raise AssertionError("the command failed")

    for n_rows in (ROWS, 10 * ROWS):
        on_rows = functools.partial(run_together, table_file(bench, x, n_rows))
        alone, threaded, paired = bench.race(
            *(functools.partial(on_rows, *commands) for commands in ([one], [two], [one, one]))
        )
        bench.speedup(f"The command: {n_rows:,} rows, two threads", threaded, "one", alone, 1.8)
        bench.note("Two commands side by side", f"{2 * alone.median / paired.median:.2f}x one")


def measure_streaming(bench: Bench, x: pd.DataFrame) -> None:
    command = explain_command(bench, "xgboost", bench.threads)
    few, many = (
        peak_megabytes([*command, "--input", table_file(bench, x, n)]) for n in (100_000, 1_000_000)
    )
    work = f"The command's memory: 1,000,000 rows ({many:.0f} MB) over 100,000 ({few:.0f} MB)"
    bench.at_most(work, many / few, 1.2, "x")


def measure_deep_trees(bench: Bench, x: pd.DataFrame) -> None:
    """The model counts as its file's size, and the background as 8 bytes a cell."""
    command, n_rows = explain_command(bench, "small-forest", bench.threads), 10 * ROWS
    inputs = Path(str(command[-1])).stat().st_size + n_rows * x.shape[1] * 8
    command += ["--background", table_file(bench, x, n_rows)]
    peak = peak_megabytes([*command, "--input", table_file(bench, x, 100)])
    work = f"Memory: 8 full-depth trees against {n_rows:,} background rows"
    bench.at_most(work, peak, 2 * inputs / 1e6 + 500, " MB")


def run(bench: Bench) -> None:
    x, _ = census(bench)
    measure_growth(bench, x)
    measure_threads(bench, x)
    measure_streaming(bench, x)
    measure_deep_trees(bench, x)

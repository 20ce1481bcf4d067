"""The intervals and rankings on recorded games, as docs/trust.md has them. Needs no clock."""

import subprocess

from bench.harness import Bench


def rows_of(bench: Bench, program: str) -> list[list[str]]:
    """The table that a test prints, whether it passes or not."""
    done = subprocess.run([bench.build / "bin" / program], capture_output=True, text=True)
    lines = [line for line in done.stdout.splitlines() if line.startswith("|")]
    return [[cell.strip(" %") for cell in line.strip("|").split("|")] for line in lines]


def run(bench: Bench) -> None:
    for name, calls, error, *shares in rows_of(bench, "estimators_recorded_models"):
        covered, largest, least, safe, wrong = map(float, shares)
        figures = f"{calls} calls, error {error}, covered {covered}%, {safe:g}% of lists safe"
        bench.note(name, figures)
        if "--settle" not in name:
            bench.at_most("... covered, away from 95.5%", abs(covered - 95.5), 2.5, " points")
            bench.at_least("... the largest values", largest, 90, "%")
            bench.at_least("... the word that is held least", least, 80, "%")
        bench.at_most("... safe lists that are wrong", wrong, 5, "%")
    for name, error, *shares in rows_of(bench, "estimators_rounding"):
        bench.at_least(f"In int8: {name}, error {error}: covered", float(shares[0]), 93, "%")
        bench.at_least("... the largest values", float(shares[1]), 90, "%")

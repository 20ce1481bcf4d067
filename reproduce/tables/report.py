"""The generated blocks of interval-fastshap.md."""

from collections.abc import Sequence
from functools import partial

from reproduce.figures import Figure
from reproduce.markdown import claims_table, provenance, table
from reproduce.pictures import Picture
from reproduce.study import Summaries, Summary
from reproduce.tables import plots
from reproduce.tables.claims import HALF_WIDTHS, MIDPOINT_ERRORS, WIDTH_ERRORS, claims
from reproduce.tables.studies import NAMES, studies

ROUTES = {
    "truth": "Enumeration",
    "paper": "Explainer, `--preset paper`",
    "default": "Explainer, our default",
    "plain": "FastSHAP without intervals",
    "authors-kernel": "KernelSHAP, as the authors run it",
    "kernel": "KernelSHAP, paired and shared",
    "unbiased-kernel": "Unbiased KernelSHAP",
    "forest-monte-carlo": "Monte Carlo on the forest",
    "monte-carlo": "Monte Carlo on the surrogate",
}
SCORES = {
    "l2_midpoint": "L2, midpoints",
    "l1_midpoint": "L1, midpoints",
    "l2_half_width": "L2, half-widths",
    "l1_half_width": "L1, half-widths",
    "half_width": "Mean half-width",
}


def _published(name: str, route: str, score: str) -> str:
    if score == "half_width" and route in HALF_WIDTHS[name]:
        return f" ({HALF_WIDTHS[name][route]:.4f})"
    errors = {"l2_midpoint": MIDPOINT_ERRORS, "l2_half_width": WIDTH_ERRORS}.get(score, {})
    known = dict(zip(("paper", "authors-kernel"), errors.get(name, ()), strict=False))
    return f" ({known[route]:.4f} †)" if route in known else ""


def _errors(tables: Sequence[Summary]) -> str:
    def cell(summary: Summary, route: str, score: str) -> str:
        if route == "truth" and score != "half_width":
            return ""
        figure = Figure(*summary["routes"][route][score])
        return figure.text(4) + _published(summary["table"], route, score)

    rows = [
        [summary["table"] if route == "truth" else "", title]
        + [cell(summary, route, score) for score in SCORES]
        for summary in tables
        for route, title in ROUTES.items()
        if route in summary["routes"]
    ]
    return table(["Data", "Route", *SCORES.values()], rows)


def _held_out(tables: Sequence[Summary]) -> str:
    def row(summary: Summary, preset: str) -> list[object]:
        own = summary["held_out"][preset]
        errors = [Figure(*own[score]) for score in ("l2_midpoint", "l2_half_width")]
        coverage = own["learned_coverage"]
        return [
            summary["table"] if preset == "paper" else "",
            preset,
            errors[0].n,
            *(error.text(4) for error in errors),
            f"{Figure(*own['norm']).mean:.3f}",
            f"{own['r2']:.3f}",
            f"{min(coverage):.1%} to {max(coverage):.1%}",
            f"{own['core_seconds']:.0f}",
        ]

    header = ["Data", "Preset", "Rows", "L2, midpoints", "L2, half-widths", "Norm of the midpoints"]
    header += ["Surrogate's R²", "`learned` 95% bars cover", "Training, core-seconds"]
    return table(header, [row(s, preset) for s in tables for preset in ("paper", "default")])


def _ablation(summary: Summary) -> str:
    def row(own: Summary) -> list[object]:
        recipe = own["recipe"]
        units = f"{recipe['width']} {'leaky' if recipe['leaky'] else 'ReLU'}"
        errors = own["learned"]["l2_midpoint"], own["new"]["l2_midpoint"]
        return [
            own["table"],
            units,
            "{} and {} of {}".format(*own["epochs"], recipe["epochs"]),
            "{} and {}".format(*own["live_units"]),
            *(Figure(*error).text(4) for error in (*errors, own["learned"]["l2_half_width"])),
        ]

    header = ["Data", "Units", "Epochs", "Live units", "L2, midpoints", "The same, on new rows"]
    return table([*header, "L2, half-widths"], [row(own) for own in summary.get("runs", [])])


def _times(summaries: Summaries) -> str:
    tables = summaries.get("timing", {}).get("tables", {})

    def cell(figure: Figure) -> str:
        return figure.text(2 if figure.mean < 10 else 0)

    rows = [
        [title, *(cell(Figure(*times[route]).times(1000)) for times in tables.values())]
        for route, title in ROUTES.items()
        if tables and route != "truth"
    ]
    return table(["Milliseconds a row", *tables], rows)


def blocks(scale: str, summaries: Summaries) -> dict[str, str | list[Picture]]:
    tables = [summaries[name] for name in NAMES.values() if name in summaries]
    means = Picture("paper-global", "Global values", (9, 6), partial(plots.global_values, tables))
    trend = partial(plots.trees, summaries.get("trees", {}))
    trees = Picture("paper-trees", "Midpoints and widths by trees", (9, 3), trend)
    return {
        "claims": claims_table(claims(summaries)),
        "errors": _errors(tables),
        "held-out": _held_out(tables),
        "ablation": _ablation(summaries.get("ablation", {})),
        "times": _times(summaries),
        "global": [means] if tables else [],
        "trees": [trees] if "trees" in summaries else [],
        "provenance": provenance(summaries, (study.name for study in studies(scale))),
    }

"""Peak memory, each job in a process of its own, against what the job has to hold."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.harness import Bench, peak_megabytes

EXAMPLES = Path(__file__).parents[1] / "examples"
ROWS = 1_000_000
SPARE = 100  # MB

# Prints the megabytes that the step adds to the process's peak, and those that it returns.
PYTHON_JOB = """
import sys
from pathlib import Path
import numpy, pandas, shapwise

def megabytes(key):
    return int(Path("/proc/self/status").read_text().split(key + ":")[1].split()[0]) * 1024 / 1e6

def measure(step):
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS")
    kept = step()
    return kept, megabytes("VmHWM") - before

def explain():
    result = explainer(rows)
    arrays = [result.values, result.se, result.low, result.high, result.data]
    return result, [a for a in [*arrays, result.predictions, result.base_values] if a is not None]

model, loans, count, form, threads = sys.argv[1:]
rows = pandas.read_csv(loans).sample(int(count), replace=True, random_state=0)
if form == "an array":
    rows = numpy.random.default_rng(0).integers(0, 5, (int(count), 6)).astype(float)
explainer = shapwise.Explainer(model, threads=int(threads), progress=False)
(result, arrays), added = measure(explain)
print(added, sum(array.nbytes for array in arrays) / 1e6)
frame, added = measure(result.to_frame)
print(added, frame.memory_usage().sum() / 1e6)
"""


def python_calls(bench: Bench) -> None:
    for form in ["an array", "a frame with labels"]:
        words = [EXAMPLES / "loans-xgboost.json", EXAMPLES / "loans.csv", ROWS, form, bench.threads]
        command = [sys.executable, "-c", PYTHON_JOB, *map(str, words)]
        lines = subprocess.check_output(command, text=True).splitlines()
        for call, line in zip(["explainer(X) and its arrays", "to_frame()"], lines, strict=True):
            added, returned = map(float, line.split())
            work = f"Memory of {call}, {ROWS:,} rows of {form} ({returned:.0f} MB returned)"
            bench.at_most(work, added, 2 * returned + SPARE, " MB")


def report(bench: Bench, folder: Path) -> None:
    command, path = bench.build / "shapwise", folder / "results.jsonl"
    words = ["--model", EXAMPLES / "loans-xgboost.json", "--input", EXAMPLES / "loans.csv"]
    lines = subprocess.check_output([command, "explain", *words])
    formats = {"a page": [], "CSV": ["--format=csv"], "a summary": ["--format=csv", "--summary"]}
    peaks: dict[str, list[float]] = {name: [] for name in formats}
    for rows in [20_000, 200_000]:
        path.write_bytes(lines * (rows // lines.count(b"\n")))
        for name, flags in formats.items():
            peaks[name].append(peak_megabytes([command, "report", "--input", path, *flags]))
    for name, (few, many) in peaks.items():
        bench.at_most(
            f"Growth of report's memory from 20,000 to 200,000 rows, {name}", many - few, 10, " MB"
        )


def stump(folder: Path, n_columns: int) -> Path:
    """An XGBoost model of one split, which declares this many columns."""
    document = json.loads((EXAMPLES / "loans-xgboost.json").read_text())
    learner = document["learner"]
    learner |= {"feature_names": [], "feature_types": []}
    learner["learner_model_param"]["num_feature"] = str(n_columns)
    tree = {
        "left_children": [1, -1, -1],
        "right_children": [2, -1, -1],
        "split_indices": [0, 0, 0],
        "split_conditions": [0.5, -1, 1],
        "default_left": [0, 0, 0],
        "sum_hessian": [2, 1, 1],
        "tree_param": {"num_feature": str(n_columns), "num_nodes": "3", "size_leaf_vector": "1"},
    }
    learner["gradient_booster"]["model"] = {
        "gbtree_model_param": {"num_parallel_tree": "1", "num_trees": "1"},
        "tree_info": [0],
        "trees": [tree],
    }
    (folder / "stump.json").write_text(json.dumps(document))
    return folder / "stump.json"


def wide_tables(bench: Bench, folder: Path) -> None:
    command, row = bench.build / "shapwise", folder / "row.csv"
    row.write_text(",".join(["1"] * 2000))
    words = ["--model", stump(folder, 2000), "--input", row, "--threads", bench.threads]
    peak = peak_megabytes([command, "interactions", *words, "--top-pairs", 5])
    bench.at_most("Memory of --top-pairs 5, one row of 2,000 columns", peak, 300, " MB")

    def refusal(n_columns: int) -> float:
        """The row is too short for the model, so the command must refuse one of the two."""
        words = [command, "predict", "--model", stump(folder, n_columns), "--input", row]
        return peak_megabytes(["sh", "-c", '"$@"; s=$?; test $s = 1 -o $s = 2', "sh", *words])

    growth = refusal(4_000_000) - refusal(4000)
    bench.at_most("Memory that a 1 kB model adds by declaring 4 million columns", growth, 10, " MB")


def run(bench: Bench) -> None:
    python_calls(bench)
    with tempfile.TemporaryDirectory() as folder:
        report(bench, Path(folder))
        wide_tables(bench, Path(folder))

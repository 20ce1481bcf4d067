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
import numpy, pandas, shapwise, xgboost

def megabytes(key):
    return int(Path("/proc/self/status").read_text().split(key + ":")[1].split()[0]) * 1024 / 1e6

def measure(step):
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS")
    kept = step()
    return kept, megabytes("VmHWM") - before

def arrays_of(result):
    arrays = [result.values, result.se, result.low, result.high, result.data]
    return [a for a in [*arrays, result.predictions, result.base_values] if a is not None]

def size(array):  # with the numbers that an array of objects points to
    boxed = sum(type(cell) is float for cell in array[0]) if array.dtype == object else 0
    return array.nbytes + boxed * len(array) * sys.getsizeof(0.5)

count, width, labelled, threads = map(int, sys.argv[1:])
random = numpy.random.default_rng(0)
rows = random.normal(size=(count, width))
target = rows[:500].sum(axis=1)
if labelled:
    rows = pandas.DataFrame(rows).add_prefix("x")
    for name in rows.columns[:labelled]:
        rows[name] = pandas.Categorical.from_codes(random.integers(0, 5, count), list("abcde"))
model = xgboost.XGBRegressor(n_estimators=5, max_depth=3, enable_categorical=True, n_jobs=threads)
explainer = shapwise.Explainer(model.fit(rows[:500], target), threads=threads, progress=False)
explainer(rows[:1])
before = megabytes("VmRSS")
result, _ = measure(lambda: explainer(rows))
values = result.values
print(megabytes("VmHWM") - before, values.nbytes / 1e6)
arrays = arrays_of(result)
print(megabytes("VmHWM") - before, sum(map(size, arrays)) / 1e6)
if width <= 10:
    frame, added = measure(result.to_frame)
    print(added, frame.memory_usage().sum() / 1e6)
"""


def python_calls(bench: Bench) -> None:
    calls = ["explainer(X).values", "explainer(X) and all its arrays", "to_frame()"]
    for width, labelled in [(10, 0), (10, 3), (50, 0), (50, 10)]:
        words = [ROWS, width, labelled, bench.threads]
        command = [sys.executable, "-c", PYTHON_JOB, *map(str, words)]
        lines = subprocess.check_output(command, text=True).splitlines()
        # Labels belong to `data`, so `values` alone is no measure of a table that has them.
        for call, line in list(zip(calls, lines, strict=False))[bool(labelled) :]:
            added, returned = map(float, line.split())
            form = f"{ROWS:,} rows of {width} columns, {labelled} with labels"
            work = f"Memory of {call}, {form} ({returned:.0f} MB returned)"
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

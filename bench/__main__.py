"""Runs the benchmarks: each file here that has a `run(bench)`. `make bench` sets all up."""

import argparse
import importlib
import os
from importlib import metadata
from pathlib import Path

from bench.harness import Bench, MissingData, processor

HERE = Path(__file__).parent
PEERS = """shap shapiq captum onnxruntime openvino torch transformers xgboost-cpu lightgbm
scikit-learn woodelf-explainer catboost sage-importance sentence-transformers"""


def main() -> None:
    known = sorted(p.stem for p in HERE.glob("[a-z]*.py") if "\ndef run(" in p.read_text())
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", choices=known, help="default: all")
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("--data", type=Path, default=os.environ.get("SHAPWISE_DATA", "data"))
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    bench = Bench(arguments.build.resolve(), arguments.data, arguments.threads, arguments.repeats)

    print(f"{processor()}, {bench.threads} threads, medians of {bench.repeats} (least-most)")
    print(", ".join(f"{name} {metadata.version(name)}" for name in PEERS.split()))
    print("\n| Work | Measured | Target |\n|---|---|---|")
    for name in arguments.names or known:
        try:
            importlib.import_module(f"bench.{name}").run(bench)
        except MissingData as missing:
            bench.note(name, f"skipped: set SHAPWISE_DATA to a folder that holds {missing}")
    print(f"\n{len(bench.missed)} targets missed")


if __name__ == "__main__":
    main()

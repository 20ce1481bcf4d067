"""Runs the studies that have no summary yet, and renews the pages. See README.md."""

import argparse
import os
import sys
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from bench.harness import MissingData
from reproduce import pages, smoke, summaries
from reproduce.cache import Cache
from reproduce.runner import Runner
from reproduce.study import ROOT, Lab, Study
from reproduce.tables import studies as table_studies
from reproduce.texts import studies as text_studies
from reproduce.texts.choices import fastest_precision


def all_studies(scale: str) -> list[Study]:
    return [
        text_studies.entropy(scale),
        *text_studies.studies(scale),
        *table_studies.studies(scale),
    ]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m reproduce", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="STUDY", help="names, or patterns such as 'people-*'")
    add("--scale", choices=["smoke", "small", "paper"], default="small")
    add("--data", type=Path, default=os.environ.get("SHAPWISE_DATA", "data"), help="see README.md")
    add("--output", type=Path, help="a folder for the summaries, pages and cache of a separate run")
    add("--again", action="store_true", help="run the named studies afresh, though they are done")
    add("--plan", action="store_true", help="only list the studies, with their estimated minutes")
    add("--pages", action="store_true", help="only renew the pages from the summaries")
    add("--precision", choices=["f32", "bf16", "int8"], help="of the text explanations")
    add("--rankings", type=Path, help="a language model's rankings of words, for people-sst2")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    return parser


def _chosen(parser: argparse.ArgumentParser, options: argparse.Namespace) -> list[Study]:
    studies = all_studies(options.scale)
    for pattern in options.names:
        if not any(fnmatch(study.name, pattern) for study in studies):
            parser.error(f"no study is {pattern}; choose from {' '.join(s.name for s in studies)}")
    if options.again and (not options.names or options.plan or options.pages):
        parser.error("--again discards summaries: name the studies, without --plan or --pages")
    if options.rankings and not options.rankings.is_file():
        parser.error(f"--rankings: {options.rankings} is no file")
    return [s for s in studies if any(fnmatch(s.name, p) for p in options.names or ["*"])]


def _open_lab(options: argparse.Namespace, work: Path) -> Lab:
    caches = Cache(work / "pieces"), Cache(work / "models")
    lab = Lab(options.data, *caches, options.threads, rankings=options.rankings)
    if options.scale != "smoke":
        return lab
    data = work / "data"
    smoke.make_data(data)
    return replace(lab, data_folder=data, rankings=data / smoke.RANKINGS, stand_ins=smoke.STAND_INS)


def main(arguments: list[str]) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    studies = _chosen(parser, options)
    work = options.output or ROOT / "build/reproduce" / options.scale
    in_place = options.scale == "small" and not options.output
    folder = summaries.COMMITTED if in_place else work / "summaries"
    page_folder = pages.FOLDER if in_place else work / "pages"
    lab = _open_lab(options, work)

    def runner() -> Runner:
        precision = options.precision or fastest_precision(summaries.read(folder))
        return Runner(replace(lab, precision=precision), folder)

    if not options.pages:
        runner().print_plan([s for s in studies if options.again or not runner().is_done(s)])
    if options.plan:
        return
    for study in studies if options.again else []:
        runner().forget(study)
    try:
        for study in [] if options.pages else studies:
            if not runner().is_done(study):
                print(study.name, flush=True)
                runner().run(study)
    finally:
        pages.renew(page_folder, options.scale, summaries.read(folder))


if __name__ == "__main__":
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")  # a new head is no news
    try:
        main(sys.argv[1:])
    except MissingData as missing:
        sys.exit(
            f"The data folder lacks {missing}: see reproduce/README.md, and set SHAPWISE_DATA."
        )
    except KeyboardInterrupt:
        sys.exit("Interrupted. The same command, without --again, goes on from here.")

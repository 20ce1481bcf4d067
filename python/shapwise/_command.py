"""The command, for runs that read or write Parquet or Arrow.

The C program checks the command line, and starts this in its own place, with the command's name,
the output's format, and then each option's name and value.
"""

from __future__ import annotations

import os
import re
import signal
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import _native, _writing
from ._explainer import Explainer
from ._explanation import load
from ._functions import train
from ._options import _USES, _WRITING, listed
from ._parquet import need_pyarrow, source_of
from ._records import Records, Report

_TASKS = {
    "explain": _native.EXPLAIN,
    "audit": _native.EXPLAIN,
    "interactions": _native.INTERACTIONS,
    "diagnose": _native.DIAGNOSE,
    "predict": None,
}
_REPEATED = ("model", "input", "target", "missing", "label", "term", "terms")
_COLUMNS = ("keep", "by", "offset", "category_columns")
_SWITCHES = ("quiet", "resume", "summary", "color", "audit", "loss", "multi_label")


class UsageError(ValueError):
    pass


def _say(message: object) -> None:
    """As the C program: options in its spelling, no control character, and UTF-8."""

    def as_flag(found: re.Match[str]) -> str:
        name, value = found["name"], (found["value"] or "").strip('"')
        return f"--{name.replace('_', '-')} {value}".strip() if name in _USES else found[0]

    line = re.sub(r'"[^"]*"|\b(?P<name>\w+)=(?P<value>"\w+"|[\d.]+)?', as_flag, str(message))
    line = re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", line)
    sys.stderr.buffer.write(f"shapwise: {line}\n".encode(errors="backslashreplace"))
    sys.stderr.buffer.flush()


def _parse(words: list[str]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for flag, value in zip(words[::2], words[1::2], strict=True):
        name = flag.replace("-", "_")
        if name in _REPEATED + _COLUMNS:
            options.setdefault(name, []).extend(value.split(",") if name in _COLUMNS else [value])
        else:
            options[name] = value == "true" if name in _SWITCHES else value
    if kept := [column for name in ("keep", "by", "truth") for column in listed(options.get(name))]:
        options["keep"] = list(dict.fromkeys(kept))
    return options


class _Run:
    def __init__(self, command: str, form: str, options: dict[str, Any]) -> None:
        self.command, self.options, self.bad = command, options, _writing.BadRows()
        self.inputs = [Path(path) for path in options.pop("input", ())]
        self.output = None if options.get("output") == "-" else options.get("output")
        options.pop("output", None)
        options.pop("format", None)
        self.quiet = options.pop("quiet", False)
        models = options.pop("model", [None])
        self.model = models if len(models) > 1 else models[0]
        if command in ("audit", "drift"):
            options |= {"audit": True, "summary": True}
        own = options.keys() & {*_WRITING, "color", "width"}
        self.writing: dict[str, Any] = {name: options.pop(name) for name in own} | {"format": form}
        if options.get("loss"):
            options["truth"] = self.writing.pop("truth", None)
        shared = ("encoding", "audit", "term", "terms", "level")
        for name in shared if self.writing.get("summary") else shared[:1]:
            self.writing[name] = options.get(name)
        if form == "pretty" and not self.output and sys.stdout.isatty():
            self.writing.setdefault("width", max(os.get_terminal_size().columns, 20))
            self.writing.setdefault("color", not os.environ.get("NO_COLOR"))

    def _to_output(self, fill: Any) -> None:
        if self.output:
            _writing.write_file(self.output, fill)
        elif sys.stdout.isatty() and _writing.is_columnar(self.writing["format"]):
            raise UsageError("Parquet and Arrow are not for a terminal; give --output FILE")
        else:
            fill(sys.stdout.buffer.write)
            sys.stdout.buffer.flush()

    def stream(self) -> None:
        options, inputs = self.options, self.inputs[0] if self.inputs else None
        if options.pop("resume", False):
            raise UsageError("--resume cannot continue Parquet or Arrow; leave it out")
        if "text" in options:
            inputs = [{"text": options.pop("text"), "text_pair": options.pop("text_pair", None)}]  # type: ignore[assignment]
        explainer = Explainer(self.model, progress=False if self.quiet else None, **options)
        if "background" in options and explainer._model.takes_texts:
            raise UsageError("--background is for tables; a text model takes --corpus")
        self._to_output(
            explainer._writer(_TASKS[self.command], inputs, self.writing, self.bad.watch)
        )

    def drift(self) -> None:
        explainer = Explainer(self.model, progress=False if self.quiet else None, **self.options)

        def sides() -> Iterator[Any]:
            for path in self.inputs:
                yield None
                table = explainer._opened(path)[0]
                yield from self.bad.watch(explainer._results(_native.EXPLAIN, table))

        self._to_output(_writing.text_writer(sides(), self.writing | {"drift": True}))

    def report(self) -> None:
        if len(self.inputs) > 1 or source_of(self.inputs[0]):
            raise UsageError("with Parquet or Arrow, report reads one file of JSON Lines")
        self._to_output(load(self.inputs[0])._writer(self.writing))

    def train(self) -> None:
        progress = False if self.quiet else None
        trained = train(self.model, self.inputs[0], self.output, progress=progress, **self.options)
        report = Report(Records([_native.describe(trained._model.handle)]))
        sys.stdout.buffer.write(report._records.render(report._numbers, **self.writing))


def main() -> int:
    if len(sys.argv) < 3 or len(sys.argv) % 2 == 0:
        _say("this script serves the command `shapwise`; run that")
        return 2
    if sys.platform != "win32":
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    command, form, *words = sys.argv[1:]
    run = _Run(command, form, _parse(words))
    said = iter(range(0 if run.quiet else _writing.MOST_SAID))

    def show(message: object, *_: object, **__: object) -> None:
        if next(said, None) is not None:
            _say(message)

    warnings.showwarning = show
    try:
        if command not in (*_TASKS, "drift", "report", "train"):
            raise UsageError(f"{command} takes no Parquet or Arrow; give CSV or JSON Lines")
        need_pyarrow()
        (run.stream if command in _TASKS else getattr(run, command))()
    except KeyboardInterrupt:
        _say("interrupted")
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        _say(error)
        return 2 if isinstance(error, UsageError) else 1
    for line in run.bad.first:
        _say(line)
    if run.bad.count > 1:
        _say(f"{run.bad.count} rows failed; the results give the reason for each")
    return int(run.bad.count > 0)

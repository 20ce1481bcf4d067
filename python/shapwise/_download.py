"""Downloads through huggingface_hub, for a build without libcurl.

The library still chooses the files and the commit, and words the hub's refusals. This asks for one
file at a time. The command is another process, which `main` serves.
"""

from __future__ import annotations

import hashlib
import os
import re
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

_PAUSES = (1, 2, 4, 8)  # seconds, before a busy hub is asked again
_BYTES_FOR_A_BAR = 5_000_000


class Answer(NamedTuple):
    """As in `shapwise_download`. `failure` is empty if the hub gave or refused the file."""

    status: int = 0
    commit: str = ""
    refusal: str = ""
    failure: str = ""


def _is_busy(status: int) -> bool:
    return status in (408, 429) or status >= 500


def _status_of(error: Exception) -> int:
    return int(getattr(getattr(error, "response", None), "status_code", 0))


def _cause(error: Exception) -> str:
    """One line, without the token or the signature in a file store's address."""
    return re.sub(r"(?<=Bearer )[^']+|(?<=\?)[^\s']+", "...", " ".join(str(error).split()))


def _patiently(ask: Callable[[], Any], pauses: tuple[int, ...]) -> Any:
    for pause in pauses:
        try:
            return ask()
        except Exception as error:
            if not _is_busy(_status_of(error)):
                raise
        time.sleep(pause)
    return ask()


@contextmanager
def _progress_bar(wanted: bool) -> Iterator[None]:
    from huggingface_hub import utils

    hides = not (wanted or utils.are_progress_bars_disabled())
    if hides:
        utils.disable_progress_bars()
    try:
        yield
    finally:
        if hides:
            utils.enable_progress_bars()


def _matches(path: Path, etag: str) -> bool:
    """The ETag is a large file's SHA-256, and a small one's git hash. A mirror's may be the plain
    SHA-1, or no hash at all; huggingface_hub has checked the size."""

    def digest(kind: str, prefix: bytes = b"") -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, lambda: hashlib.new(kind, prefix)).hexdigest()

    if re.fullmatch("[0-9a-f]{64}", etag):
        return etag == digest("sha256")
    if re.fullmatch("[0-9a-f]{40}", etag):
        return etag in (digest("sha1", b"blob %d\0" % path.stat().st_size), digest("sha1"))
    return True


def fetch(
    endpoint: str, cache: str, model: str, revision: str, file: str, hurry: bool, quiet: bool
) -> Answer:
    try:
        import huggingface_hub as hub
    except ImportError as error:
        return Answer(failure=f"downloads need {error.name}; pip install huggingface_hub")

    try:
        url = hub.hf_hub_url(model, file, revision=revision, endpoint=endpoint)
    except ValueError:
        return Answer(failure="the hub allows no such name; check the path or the name")

    seconds = hub.constants.HF_HUB_ETAG_TIMEOUT
    try:
        facts = _patiently(
            lambda: hub.get_hf_file_metadata(url, timeout=seconds), () if hurry else _PAUSES
        )
    except Exception as error:  # the types depend on huggingface_hub's HTTP library
        status = _status_of(error)
        if _is_busy(status):
            return Answer(status, failure=f"{endpoint} answered with status {status}; try later")
        if status >= 400:
            return Answer(status, refusal=error.response.headers.get("X-Error-Code", ""))  # type: ignore[attr-defined]
        remedy = "check the network, or give a folder that holds the model"
        return Answer(failure=f"cannot reach {endpoint} ({_cause(error)}); {remedy}")

    commit = revision if re.fullmatch("[0-9a-f]{40}", revision) else facts.commit_hash or ""
    if not (facts.etag and re.fullmatch("[0-9a-f]{40}", commit)):
        return Answer(200)
    if isinstance(hub.try_to_load_from_cache(model, file, cache, commit), str):
        return Answer(200, commit)
    try:
        with _progress_bar(not quiet and (facts.size or 0) > _BYTES_FOR_A_BAR):
            path = Path(
                hub.hf_hub_download(
                    model, file, revision=commit, cache_dir=cache, endpoint=endpoint
                )
            )
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:  # a failed request has none
            remedy = "check its space and permissions"
            return Answer(200, failure=f"cannot write to {cache} ({error.strerror}); {remedy}")
        return Answer(200, failure=f"cannot download {url} ({_cause(error)}); try again")
    if _matches(path, facts.etag):
        return Answer(200, commit)
    path.resolve().unlink()
    path.unlink(missing_ok=True)
    return Answer(200, failure=f"{url} arrived with the wrong hash, and was dropped; try again")


def main() -> int:
    """Takes a line for each file, and answers with a line for each field."""
    if len(sys.argv) != 4:
        print("shapwise: this script serves the command `shapwise`; run that", file=sys.stderr)
        return 2
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the command says that it was interrupted
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # the command asks only for its files
    endpoint, cache, quiet = sys.argv[1:]
    for line in sys.stdin:
        model, revision, file, hurry = line.split()
        answer = fetch(endpoint, cache, model, revision, file, hurry == "1", quiet == "1")
        lines = "".join(" ".join(str(field).split()) + "\n" for field in answer)
        sys.stdout.buffer.write(lines.encode(errors="replace"))
        sys.stdout.buffer.flush()
    return 0

"""Finished pieces of work, kept on disk so that an interrupted run resumes."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


def write_whole(path: Path, text: str) -> None:
    """Leaves the old file or the new one, whenever the process ends."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}.part")
    draft.write_text(text)
    draft.replace(path)


@dataclass
class Cache:
    """A key is anything whose `repr` says all that decides the piece."""

    root: Path
    core_seconds: dict[Path, float] = field(default_factory=dict)  # of each piece that was used

    def path(self, key: object) -> Path:
        return self.root / hashlib.sha256(repr(key).encode()).hexdigest()[:20]

    def has(self, key: object) -> bool:
        return self.path(key).with_suffix(".json").exists()

    def piece(self, key: object, make: Callable[[], Any]) -> Any:
        """What `make` gives, as JSON holds it."""
        path = self.path(key).with_suffix(".json")
        if not path.exists():
            start = time.process_time()
            value = make()
            spent = time.process_time() - start
            write_whole(path, json.dumps({"value": value, "core_seconds": spent}))
        kept = json.loads(path.read_text())
        self.core_seconds[self.path(key)] = kept["core_seconds"]
        return kept["value"]

    def folder(self, key: object, fill: Callable[[Path], object]) -> Path:
        """A folder that `fill` has filled. It may find there what an interrupted call left."""
        folder = self.path(key)

        def make() -> None:
            folder.mkdir(parents=True, exist_ok=True)
            fill(folder)

        self.piece(key, make)
        return folder

    def clear(self) -> None:
        if self.root.exists():
            shutil.rmtree(self.root)

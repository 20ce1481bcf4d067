"""Fonts for the scripts that matplotlib's own font lacks."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import ParamSpec

from ._common import Axes

# isort: split
from matplotlib import font_manager, ft2font
from matplotlib.text import Text

_Arguments = ParamSpec("_Arguments")


def _missing(path: str, letters: frozenset[str]) -> frozenset[str]:
    font = ft2font.FT2Font(path)
    return frozenset(letter for letter in letters if not font.get_char_index(ord(letter)))


@functools.lru_cache(maxsize=64)
def _families_for(letters: frozenset[str]) -> list[str]:
    """Installed families that have the letters, those with the most of them first."""
    # The system's list, since matplotlib's own is cached, and misses fonts installed later.
    gaps = {}
    for path in font_manager.findSystemFonts():
        with contextlib.suppress(OSError, RuntimeError):  # not a font that FreeType reads
            gaps[path] = _missing(path, letters)
    families = []
    for path in sorted(gaps, key=lambda path: (len(gaps[path]), path)):
        if letters - gaps[path]:
            with contextlib.suppress(NotImplementedError, RuntimeError):  # bitmaps cannot be drawn
                font_manager.fontManager.addfont(path)
                families.append(ft2font.FT2Font(path).family_name)
                letters &= gaps[path]
    return families


def in_any_script(plot: Callable[_Arguments, Axes]) -> Callable[_Arguments, Axes]:
    """Gives a plot's texts further fonts to fall back on, where their own lacks a letter."""

    @functools.wraps(plot)
    def drawn(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> Axes:
        ax = plot(*arguments, **options)
        texts = [text for text in ax.figure.findobj(Text) if not text.get_text().isascii()]
        missing = frozenset().union(*map(_lacking, texts))
        for text in texts if missing else []:
            text.set_fontfamily(list(dict.fromkeys(text.get_fontfamily() + _families_for(missing))))
        return ax

    return drawn


def _lacking(text: Text) -> frozenset[str]:
    letters = frozenset(text.get_text().replace("\n", ""))
    return _missing(font_manager.findfont(text.get_fontproperties()), letters)

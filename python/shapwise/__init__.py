"""Shapley explanations with error bars, for text models and tree ensembles.

>>> import shapwise
>>> explainer = shapwise.Explainer("distilbert/distilbert-base-uncased-finetuned-sst-2-english")
>>> print(explainer("plot is fun but confusing"))
"""

import importlib
from types import ModuleType

from . import _native
from ._audit import Audit, compare
from ._explainer import Explainer
from ._explanation import Explanation, load
from ._functions import evaluate, info, save_model, shapley, train
from ._records import Report
from ._row import Pair, Reason, Row, Section

__version__ = _native.VERSION
__all__ = [
    "Audit",
    "Explainer",
    "Explanation",
    "Pair",
    "Reason",
    "Report",
    "Row",
    "Section",
    "compare",
    "evaluate",
    "info",
    "load",
    "save_model",
    "shapley",
    "train",
]


def __getattr__(name: str) -> ModuleType:
    """The modules that need another package load on first use."""
    if name in ("dask", "plots", "spark"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

"""Plots with error bars. They need matplotlib: `pip install "shapwise[plots]"`.

Each takes `ax=` and returns it. Where results hold several outputs, choose one with `output=`.
"""

from ._faithfulness import faithfulness
from ._pairs import graph, heatmap
from ._rows import bar, waterfall, words
from ._tables import beeswarm, dependence

__all__ = [
    "bar",
    "beeswarm",
    "dependence",
    "faithfulness",
    "graph",
    "heatmap",
    "waterfall",
    "words",
]

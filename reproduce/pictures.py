"""What the pages' plots share."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.figure
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333", "#999999")
_STYLE: Any = {"font.size": 8.5, "axes.spines.top": False, "axes.spines.right": False}


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    inches: tuple[float, float]
    draw: Callable[[Any], None]  # on a matplotlib figure

    @property
    def path(self) -> str:
        return f"images/{self.name}.png"

    @property
    def markdown(self) -> str:
        return f"![{self.caption}]({self.path})"

    def save(self, folder: Path) -> None:
        """With a palette, which makes the file a third of the size."""
        with matplotlib.rc_context(_STYLE):
            figure = matplotlib.figure.Figure(self.inches, dpi=100, layout="constrained")
            self.draw(figure)
            canvas: Any = FigureCanvasAgg(figure)
            pixels, size = canvas.print_to_buffer()
        (folder / self.path).parent.mkdir(parents=True, exist_ok=True)
        image = Image.frombytes("RGBA", size, pixels).convert("RGB")
        image.quantize(128, Image.Quantize.FASTOCTREE).save(folder / self.path, optimize=True)


def legend_below(figure: Any, columns: int) -> None:
    entries = {
        label: handle
        for ax in figure.axes
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    figure.legend(
        entries.values(), entries, loc="outside lower center", ncols=columns, frameon=False
    )

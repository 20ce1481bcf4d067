"""Fills the marked blocks of the papers' pages from the summaries."""

import re
from collections.abc import Mapping
from pathlib import Path

from reproduce.cache import write_whole
from reproduce.pictures import Picture
from reproduce.study import ROOT, Summaries
from reproduce.tables import report as tables
from reproduce.texts import report as texts

FOLDER = ROOT / "reproduce"
PAGES = {"suboptimal-shapley.md": texts, "interval-fastshap.md": tables}
_BLOCK = re.compile(r"(<!-- generated: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)

Block = str | list[Picture]


def _text(block: Block) -> str:
    if isinstance(block, str):
        return block
    return "\n\n".join(picture.markdown for picture in block) or "Not run."


def render(page: str, scale: str, summaries: Summaries) -> tuple[str, list[Picture]]:
    blocks: Mapping[str, Block] = PAGES[page].blocks(scale, summaries)
    given = (FOLDER / page).read_text()
    if (marked := {found[2] for found in _BLOCK.finditer(given)}) != set(blocks):
        raise ValueError(f"{page} and its report differ in the blocks {marked ^ set(blocks)}")
    filled = _BLOCK.sub(lambda found: f"{found[1]}\n{_text(blocks[found[2]])}\n\n{found[3]}", given)
    return filled, [picture for b in blocks.values() if not isinstance(b, str) for picture in b]


def renew(folder: Path, scale: str, summaries: Summaries) -> None:
    for page in PAGES:
        text, pictures = render(page, scale, summaries)
        write_whole(folder / page, text)
        for picture in pictures:
            picture.save(folder)

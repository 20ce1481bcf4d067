"""Writes the tokenizer's character_table.h, by asking the tokenizers library about each character.

The library's parts follow different versions of Unicode, none of them the system's. Run this with
the Python of `make test-peers`, when its test of every character finds that they have moved on.
"""

from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

import tokenizers
from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers

TABLE = Path(__file__).parents[1] / "src/tokenizer/character_table.h"
PER_LINE = 8
CLASS_BITS = 9


def code_points() -> Iterator[int]:
    """All of the planes in use; of the uniform ones, only the places where a class can change."""
    yield from chain(range(0xD800), range(0xE000, 0x34000), range(0xE0000, 0xE0200))
    for plane in (0xF0000, 0x100000):
        yield from (plane, plane + 0xFFFE)


def class_tests() -> list[Callable[[str], bool]]:
    """One test for each bit of sw_character_class, lowest first."""
    spaces = pre_tokenizers.WhitespaceSplit().pre_tokenize_str
    bert = pre_tokenizers.BertPreTokenizer().pre_tokenize_str
    pattern = pre_tokenizers.ByteLevel(add_prefix_space=False).pre_tokenize_str
    clean = normalizers.BertNormalizer(True, False, False, False).normalize_str
    chinese = normalizers.BertNormalizer(False, True, False, False).normalize_str
    accents = normalizers.BertNormalizer(False, False, True, False).normalize_str
    decomposed = normalizers.NFKD().normalize_str
    single = Tokenizer(models.WordLevel({"?": 0}, "?"))
    single.add_tokens([AddedToken("qq", single_word=True)])
    return [
        lambda c: not spaces(c),
        lambda c: len(pattern("a" + c)) == 1,
        lambda c: len(pattern("1" + c)) == 1,
        lambda c: 1 not in single.encode("qq" + c).ids,
        lambda c: len(bert(f"a{c}a")) == 3,
        lambda c: not clean(c),
        lambda c: not accents(c),
        lambda c: chinese(c) != c,
        # These two marks have the highest and the lowest class: any other mark lets them swap.
        lambda c: decomposed(f"\u0345{c}\u0334") != f"\u0345{c}\u0334",
    ]


def runs() -> Iterator[str]:
    tests = class_tests()
    previous = None
    for code in code_points():
        classes = sum(test(chr(code)) << bit for bit, test in enumerate(tests))
        if classes != previous:
            yield f"0x{code << CLASS_BITS | classes:X},"
        previous = classes


def main() -> None:
    entries = list(runs())
    lines = [" ".join(entries[at : at + PER_LINE]) for at in range(0, len(entries), PER_LINE)]
    body = "\n    ".join(lines)
    TABLE.write_text(f"""\
/* Written by scripts/make_character_table.py, from tokenizers {tokenizers.__version__}.
 * Each entry is a run's first code point, followed by {CLASS_BITS} bits of sw_character_class. */
/* clang-format off */
static const uint32_t character_runs[] = {{
    {body}
}};
/* clang-format on */
""")


if __name__ == "__main__":
    main()

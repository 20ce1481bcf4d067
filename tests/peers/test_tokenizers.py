"""Real checkpoints' tokens equal those of the tokenizers library, as transformers sets it up.

SHAPWISE_ALL_TEXTS=1 takes every text of the data folder and every character, in place of samples.
"""

import json
import os
import random
import subprocess
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from transformers import AutoTokenizer

EVERYTHING = bool(os.environ.get("SHAPWISE_ALL_TEXTS"))
MULTILINGUAL = "FacebookAI/xlm-roberta-base"
MODELS = [
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "cross-encoder/nli-MiniLM2-L6-H768",
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "cross-encoder/nli-deberta-v3-small",
    "answerdotai/ModernBERT-base",
    "sentence-transformers/all-mpnet-base-v2",
    MULTILINGUAL,
]
AWKWARD = json.loads((Path(__file__).parents[1] / "fixtures/tokenizer/texts.json").read_bytes())
SCRIPTS = [
    "Phim này rất hay, nhưng đoạn kết hơi khó hiểu. Größe, œuvre, İyi!",
    "Фильм весёлый, но сюжет запутанный.",
    "Η ταινία είναι αστεία, αλλά ΜΠΕΡΔΕΜΕΝΟΣ έφυγα.",
    "الفيلم مُمتِع، لكن القصة مربكة ﷺ.",
    "הַסֶּרֶט מהנה, אבל העלילה מבלבלת.",
    "फ़िल्म मज़ेदार है, लेकिन कहानी उलझी हुई है।",
    "ছবিটি মজার, কিন্তু গল্পটা জটিল।",
    "படம் நன்றாக இருக்கிறது, ஆனால் கதை குழப்பம்.",
    "หนังสนุกมาก แต่เนื้อเรื่องทำให้สับสน",
    "这部电影很有趣，但是情节令人困惑。",
    "この映画は面白いけど、ｽﾄｰﾘｰがﾊﾞﾗﾊﾞﾗ。㍿①",
    "영화는 재미있지만 줄거리가 헷갈린다. \u1112\u1161\u11ab",
    "ფილმი სახალისოა, მაგრამ ჩახლართული.",
    "ፊልሙ አስደሳች ነው።",
]
NO_LIMIT = 1 << 30


@pytest.fixture(scope="module", params=MODELS)
def compare(request, build):
    folder = snapshot_download(
        request.param, allow_patterns=["*token*.json", "config.json", "vocab.*", "merges.txt"]
    )
    peer = AutoTokenizer.from_pretrained(folder).backend_tokenizer
    peer.no_padding()
    if hasattr(peer.post_processor, "trim_offsets"):
        peer.post_processor.trim_offsets = False

    def check(rows, limit=NO_LIMIT, offsets=True):
        requests = ({"text": text, "pair": pair, "limit": limit} for text, pair in rows)
        lines = "".join(json.dumps(request, ensure_ascii=False) + "\n" for request in requests)
        done = subprocess.run(
            [build / "bin/peers_tokenize", folder],
            input=lines.encode(),
            capture_output=True,
            check=True,
        )
        peer.enable_truncation(limit)
        for row, line in zip(rows, done.stdout.splitlines(), strict=True):
            ids, types, starts, ends = map(list, zip(*json.loads(line), strict=True))
            expected = peer.encode(*row)
            assert (ids, types) == (expected.ids, expected.type_ids), ascii(row)
            if offsets:
                assert list(zip(starts, ends, strict=True)) == expected.offsets, ascii(row)

    return check


def read_texts(path):
    lines = path.read_text(encoding="utf-8").removesuffix("\n").split("\n")
    if path.suffix == ".jsonl":
        rows = map(json.loads, lines)
    else:
        rows = (
            dict(zip(lines[0].split("\t"), line.split("\t"), strict=True)) for line in lines[1:]
        )
    return [(row["text"], row.get("text_pair")) for row in rows]


def test_texts_of_the_data_folder(compare, data):
    rows = []
    for path in sorted((data / "text").glob("*/*")):
        found = read_texts(path)
        rows += found if EVERYTHING else random.Random(0).sample(found, 30)
    assert rows
    compare(rows)


def test_emoji_accents_and_scripts(compare):
    compare([(text, None) for text in AWKWARD + SCRIPTS])


def test_runs_of_marks(compare):
    """They are reordered and composed. U+0898 and U+11930 are newer than the library's tables."""
    letters = "ae \t\u00e9\u1ec7\u212b\u1100\u1161\u11a7\u11a8\uac00\u09c7\u09be\u0958\U00011935"
    marks = "\u0301\u0302\u0323\u0327\u0344\u0334\u093c\u094d\u0f73\u0898\U00011930"
    draw = random.Random(0)
    texts = ["a" + "".join(draw.choices(letters + marks, k=8)) for _ in range(500)]
    compare([(text, None) for text in texts])


def test_pairs_are_cut_alike(compare):
    compare([(a, b) for a in AWKWARD[:8] for b in AWKWARD[:8]], limit=17)


def test_every_character(compare):
    codes = [*range(1, 0xD800), *range(0xE000, 0x34000), *range(0xE0000, 0xE0200), 0x10FFFD]
    if not EVERYTHING:
        codes = random.Random(0).sample(codes[:0x20000], 4000)
    parts = [f"a{chr(code)}1 {chr(code)}'s é{chr(code)}" for code in codes]
    compare([(" ".join(parts[at : at + 8]), None) for at in range(0, len(parts), 8)], offsets=False)

"""Past each limit of docs/reference.md comes a refusal, under caps on memory and processor time."""

import json
import os
import shutil
import struct
import subprocess

import pytest

MIB = 1 << 20


@pytest.fixture
def capped(command):
    def run(*words, mebibytes=100, stdin=None):
        caps = f'ulimit -d {mebibytes << 10} && ulimit -t 10 && exec "$@" --threads 1'
        return subprocess.run(
            ["sh", "-c", caps, "sh", command.path, *map(str, words)],
            input=stdin,
            capture_output=True,
            env={**os.environ, "HF_HUB_OFFLINE": "1"},
            timeout=300,
        )

    return run


@pytest.fixture
def refuses(capped):
    def check(model, words, *more, **caps):
        run = capped("predict", "--model", model, *(more or ("--text", "fun")), **caps)
        assert run.returncode == 1, run.stderr
        assert words in run.stderr.decode()

    return check


@pytest.fixture
def folder(checkpoints, tmp_path):
    return shutil.copytree(checkpoints / "roberta", tmp_path / "model")


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def one_tensor(shape):
    header = json.dumps({"a": {"dtype": "F32", "shape": shape, "data_offsets": [0, 4]}}).encode()
    return struct.pack("<Q", len(header)) + header + bytes(4)


MODEL_FILES = {
    "JSON too deep": (lambda: b"[" * 100_000, "too deep"),
    "JSON of empty objects": (lambda: b"[" + b"{}," * (1 << 23), "objects and lists"),
    "the same behind a quote": (lambda: b"['\"'," + b"{}," * (1 << 23), "objects and lists"),
    "UBJSON too deep": (lambda: b"{i\1a" + b"[" * 100_000, "too deep"),
    "UBJSON of empty objects": (lambda: b"{i\1a[" + b"{}" * MIB, "empty objects"),
    "UBJSON claims numbers": (lambda: b"{i\1a[$D#l\x7f\xff\xff\xff", "ends too early"),
    "UBJSON claims items": (lambda: b"{i\1a[#l\x7f\xff\xff\xff", "ends too early"),
    "UBJSON claims a string": (lambda: b"{i\1aSL\x40" + bytes(7), "invalid UBJSON"),
    "a header that is not there": (lambda: struct.pack("<Q", 10**8) + b"{}", "cut off"),
    "a shape that overflows": (lambda: one_tensor([1 << 32, 1 << 32, 1]), "damaged"),
    "a shape that wraps to its size": (lambda: one_tensor([(1 << 62) + 1]), "damaged"),
    "nine dimensions": (lambda: one_tensor([1] * 9), "damaged"),
}


@pytest.mark.parametrize("case", MODEL_FILES)
def test_a_small_file_cannot_ask_for_much(refuses, tmp_path, case):
    content, words = MODEL_FILES[case]
    (tmp_path / "model").write_bytes(content())
    refuses(tmp_path / "model", words)


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("xgboost-3.2-dart.json", '"num_feature":"', '"num_feature":"999999', "1 to 4194304"),
        ("xgboost-3.2-dart.json", '"num_class":"', '"num_class":"99999', "1 to 65536"),
        ("lightgbm-4.7-forest.txt", "max_feature_idx=", "max_feature_idx=999999", "1 to 4194304"),
        ("lightgbm-4.7-forest.txt", "num_leaves=", "num_leaves=9999999", "damaged"),
    ],
)
def test_a_tree_models_counts_are_checked(refuses, checkpoints, tmp_path, name, old, new, words):
    model = (checkpoints.parent / "trees" / name).read_text()
    assert old in model
    (tmp_path / name).write_text(model.replace(old, new))
    refuses(tmp_path / name, words)


def test_a_huge_file_is_not_read(refuses, folder, tmp_path):
    (tmp_path / "model.json").touch()
    os.truncate(tmp_path / "model.json", (16 << 30) + 1)
    refuses(tmp_path / "model.json", "over 16384 MiB")
    for name in ("tokenizer.json", "config.json"):
        os.truncate(folder / name, 256 * MIB + 1)
        refuses(folder, f"{name} is over 256 MiB")


def test_what_never_ends_is_not_read(refuses, folder):
    refuses("/dev/zero", "is a device")
    (folder / "config.json").unlink()
    os.mkfifo(folder / "config.json")
    refuses(folder, "has no config.json")


def test_a_model_may_come_through_a_pipe(capped, examples):
    model = (examples / "loans-xgboost.json").read_bytes()
    run = capped("predict", "--model", "/dev/stdin", "--input", examples / "loans.csv", stdin=model)
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize(
    ("key", "size", "words"),
    [
        ("num_hidden_layers", 257, "limit of 256"),
        ("hidden_size", 65540, "limit of 65536"),
        ("vocab_size", (1 << 24) + 1, "limit of 16777216"),
        ("max_position_embeddings", 65536, "limit of 65535"),
        ("vocab_size", 1 << 24, "does not fit config.json"),
        ("hidden_size", 49152, "does not fit config.json"),
        ("num_hidden_layers", 256, "lacks the tensor"),
    ],
)
def test_a_config_counts_only_with_its_weights(refuses, folder, key, size, words):
    edit(folder / "config.json", lambda config: config.update({key: size}))
    refuses(folder, words)


@pytest.mark.parametrize("shard", ["../{}", "{outside}/{}", "sub/../../{}", "..\\{}"])
def test_an_index_cannot_leave_its_folder(refuses, folder, shard):
    first = "model-00001-of-00002.safetensors"
    (folder / first).rename(folder.parent / first)
    (folder / "sub").mkdir()
    index = folder / "model.safetensors.index.json"
    elsewhere = json.dumps(shard.format(first, outside=folder.parent))
    index.write_text(index.read_text().replace(json.dumps(first), elsewhere))
    refuses(folder, "not a file of that folder")


def test_an_index_lists_few_shards(refuses, folder):
    shards = {str(i): f"{i}.safetensors" for i in range(100_000)}
    edit(folder / "model.safetensors.index.json", lambda index: index.update(weight_map=shards))
    refuses(folder, "over 512 shards")


def many_steps(tokenizer):
    tokenizer["normalizer"] = {"type": "Sequence", "normalizers": [{"type": "Lowercase"}] * 9}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda tokenizer: tokenizer["model"]["vocab"].update(a=1 << 23), "wrong id"),
        (
            lambda tokenizer: tokenizer["added_tokens"].append({"id": 1 << 23, "content": "<x>"}),
            "wrong id",
        ),
        (lambda tokenizer: tokenizer["model"]["vocab"].update({"a" * 4097: 5}), "far too long"),
        (lambda tokenizer: tokenizer.update(added_tokens=[0] * (1 << 18 | 1)), "too many added"),
        (many_steps, "very long normaliser"),
    ],
)
def test_a_tokenizers_sizes_are_checked(refuses, folder, change, words):
    edit(folder / "tokenizer.json", change)
    refuses(folder, words)


def test_a_line_has_a_largest_size(refuses, folder):
    line = b"a" * (257 * MIB)
    refuses(folder, "line 1 is over 256 MiB", "--input", "-", stdin=line, mebibytes=700)


def test_a_row_has_a_largest_width(refuses, examples):
    row = b"a," * (1 << 23) + b"a"
    model = examples / "loans-xgboost.json"
    refuses(model, "over 8388608 fields", "--input", "-", stdin=row, mebibytes=400)


def test_unclosed_quotes_take_linear_time(capped, examples):
    header = (examples / "loans.csv").read_bytes().splitlines()[0]
    rows = header + b"\n" + b'a","b\n' * 50_000
    run = capped("predict", "--model", examples / "loans-xgboost.json", "--input", "-", stdin=rows)
    assert run.stdout.count(b'"error"') == 50_000

"""The command under a real cap on memory, which the libraries that it calls meet too."""

import json
import resource
import subprocess

MEGABYTE = 1 << 20


def run_under(cap, *words):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))

    return subprocess.run(words, preexec_fn=limit, capture_output=True, text=True)


def test_json_is_read_whole_or_memory_is_named(command, tmp_path):
    line = {"index": 0, "error": "torn", "keep": {"k": [{"a": "b", "c": 0.5}] * 3000}}
    line["keep"]["long"] = "x" * MEGABYTE
    (tmp_path / "r.jsonl").write_text(json.dumps(line))
    words = [command.path, "report", "--input", tmp_path / "r.jsonl", "--format=jsonl"]
    cap = 8 * MEGABYTE
    while run_under(cap, command.path, "--version").returncode != 0:
        cap += 4 * MEGABYTE
    refusals = 0
    while (run := run_under(cap, *words)).returncode != 0:
        assert (run.returncode, "out of memory" in run.stderr) == (1, True), run.stderr
        cap += MEGABYTE // 4
        refusals += 1
    assert refusals > 5
    assert json.loads(run.stdout) == line

"""What the command needs of the system: paths, arguments, streams, Ctrl-C and --resume."""

import json
import shutil
import signal
import time

import pytest

NAME = "données Жук 日本"  # in no one code page


@pytest.fixture
def folder(tmp_path):
    (tmp_path / NAME).mkdir()
    return tmp_path / NAME


def wait_until(condition, run):
    while not condition():
        assert run.poll() is None, run.stderr.read()
        time.sleep(0.01)


def test_arguments_and_paths_keep_their_letters(foreign, checkpoints, folder):
    text = 'café "très" Жук * ? 日本 😀 \\"a\\'
    model, output = shutil.copytree(checkpoints / "bert", folder / NAME), folder / "ré.jsonl"
    words = ["--text", text, "--estimator=permutation", "--budget=100", "--output", output]
    foreign("explain", "--model", model, *words)
    assert json.loads(output.read_bytes())["text"] == text
    said = foreign.run("info", "--model", folder / "ñ.json").stderr
    assert said.startswith(f"shapwise: cannot read {folder}/ñ.json: No such file".encode())
    assert b"\r" not in said


def test_a_relative_path_starts_at_the_working_folder(foreign, examples, folder):
    shutil.copy(examples / "loans.csv", folder / "prêts.csv")
    words = ["predict", "--model", examples / "loans-xgboost.json", "--input", "prêts.csv"]
    foreign(*words, "--output", "é.jsonl", cwd=folder)
    assert (folder / "é.jsonl").read_bytes() == foreign(*words, cwd=folder)
    run = foreign.run(*words, "--output", folder / "prêts.csv", cwd=folder)
    assert (run.returncode, b"would overwrite" in run.stderr) == (2, True)


def test_streams_carry_bytes_as_they_are(native, foreign, checkpoints):
    for words in (["--help"], ["--manual"]):
        assert foreign(*words) == native(*words)
    words = ["explain", "--model", checkpoints / "bert", "--input=-", "--input-format=csv"]
    rows = 'text\r\n"one\r\ntwo"\r\nnot \x1a the end\r\nlast é\r\n'.encode()
    out = foreign(*words, stdin=rows)
    texts = [line["text"] for line in native.lines(*words, stdin=rows)]
    assert [json.loads(line)["text"] for line in out.splitlines()] == texts
    assert (len(texts), b"\r" in out) == (3, False)


def test_a_closed_pipe_ends_the_run_quietly(foreign, examples):
    words = ["--model", examples / "loans-xgboost.json", "--input", examples / "loans.csv"]
    with foreign.start("interactions", *words) as run:
        run.stdout.close()
        assert (run.stderr.read(), run.wait() != 0) == (b"", True)


@pytest.fixture
def job(checkpoints, folder):
    """Long enough to be stopped on the way."""
    rows = (f"plot {i} is fun but confusing , the cast\n" for i in range(60))
    (folder / "tèxtes.txt").write_text("".join(rows))
    words = ["--model", checkpoints / "distilbert", "--input", folder / "tèxtes.txt"]
    return ["explain", *words, "--threads=1", "--budget=512"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_resumes(foreign, job, folder, stop):
    output, checkpoint = folder / "é.jsonl", folder / "é.jsonl.checkpoint"
    whole = foreign(*job)
    with foreign.start(*job, "--output", output) as run:
        wait_until(checkpoint.exists, run)
        run.send_signal(stop)
        said = run.stderr.read()
    assert run.returncode != 0
    assert stop == signal.SIGKILL or said.endswith(b"add --resume\nshapwise: interrupted\n")
    assert 0 < len(output.read_bytes()) < len(whole)
    run = foreign.run(*job, "--output", output, "--resume")
    assert (run.returncode, b"going on after" in run.stderr) == (0, True), run.stderr
    assert output.read_bytes() == whole
    assert sorted(path.name for path in folder.iterdir()) == ["tèxtes.txt", "é.jsonl"]


def test_ctrl_c_ends_a_wait_and_leaves_the_old_file(foreign, checkpoints, folder):
    page = folder / "page.html"
    page.write_text("old")
    words = ["explain", "--model", checkpoints / "bert", "--output", page]
    with foreign.start(*words, "--input=-") as run:
        run.stdin.write(b"fun " * 100_000)  # more than a pipe holds, so the run has begun
        run.stdin.flush()
        second = foreign.run(*words, "--text=fun")
        run.send_signal(signal.SIGINT)
        assert run.stderr.read() == b"shapwise: interrupted\n"
    assert b"another run is writing" in second.stderr
    assert page.read_text() == "old"
    foreign(*words, "--text=fun")
    assert page.read_text().startswith("<!")
    assert list(folder.iterdir()) == [page]


def test_the_demo_prints_the_same(native, foreign, sentiment, examples):
    text = "The plot is fun but confusing, and the cast never quite makes you care how it ends."
    words = ["explain", "--format=pretty", "--model"]
    assert foreign(*words, sentiment, "--text", text) == native(*words, sentiment, "--text", text)
    words += [examples / "loans-forest.safetensors", "--input=-", "--keep=id"]
    rows = b"".join((examples / "loans.csv").read_bytes().splitlines(keepends=True)[:3])
    assert foreign(*words, stdin=rows) == native(*words, stdin=rows)

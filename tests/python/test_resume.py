"""Interrupted runs of the command, and --resume."""

import fcntl
import json
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

WORDS = ["plot", "is", "fun", "but", "confusing", "the", "cast", "never"]


class Job:
    """A command line that writes a file. Its input has bad rows, at the start and later."""

    def __init__(self, command, folder, words, name="r.jsonl"):
        self.command, self.folder, self.words = command, folder, words
        self.output = folder / name
        self.checkpoint = folder / f"{name}.checkpoint"

    def __call__(self, *more, **settings):
        return self.command(*self.words, "--output", self.output, *more, **settings)

    def start(self, *more, **settings):
        words = [self.command.path, *self.words, "--output", self.output, *more]
        return subprocess.Popen([*map(str, words)], stderr=subprocess.PIPE, text=True, **settings)

    def unbroken(self):
        path = self.folder / f"whole{self.output.suffix}"
        status = self.command(*self.words, "--output", path).returncode
        return status, path.read_bytes()

    def fill_disk_at(self, size, *more):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

        with self.start(*more, preexec_fn=limit) as run:
            said = run.stderr.read()
        assert run.returncode == 1
        assert "cannot write" in said
        return said

    def files(self):
        return [path.read_bytes() for path in (self.output, self.checkpoint) if path.exists()]


@pytest.fixture
def texts(command, checkpoints, tmp_path):
    def make(task="explain", *more, name="r.jsonl", count=40):
        rows = [
            {"id": i, "text": " ".join((WORDS * 2)[i % 8 :][: 2 + i % 3])} for i in range(count)
        ]
        lines = ['{"text": ' if row["id"] in (0, 1, 7) else json.dumps(row) for row in rows]
        (tmp_path / "texts.jsonl").write_text("\n".join(lines))
        shutil.copytree(checkpoints / "distilbert", tmp_path / "model")
        words = [task, "--model", tmp_path / "model", "--input", tmp_path / "texts.jsonl"]
        return Job(command, tmp_path, [*words, "--keep=id", *more], name)

    return make


@pytest.fixture
def table(command, examples, tmp_path):
    def make(task, *more, name="r.jsonl", count=9000):
        header, *rows = (examples / "loans.csv").read_text().splitlines()
        (tmp_path / "few.csv").write_text("\n".join([header, *rows[:5]]))
        rows = ["torn,row" if i in (0, 3) else rows[i % len(rows)] for i in range(count)]
        (tmp_path / "rows.csv").write_text("\n".join([header, *rows]))
        shutil.copy(examples / "loans-xgboost.json", tmp_path / "model.json")
        words = [task, "--model", tmp_path / "model.json", "--input", tmp_path / "rows.csv"]
        more = [tmp_path / word if word == "few.csv" else word for word in more]
        return Job(command, tmp_path, [*words, "--keep=id", *more], name)

    return make


def check_resumes_after_a_full_disk(job):
    status, whole = job.unbroken()
    assert "add --resume" in job.fill_disk_at(len(whole) * 2 // 3, "--threads=1")
    part = job.output.read_bytes()
    assert whole.startswith(part)
    assert part.endswith(b"\n")
    assert len(part) > len(whole) // 3

    job.output.write_bytes(whole[: len(part) + 17])  # as `kill -9` may tear a line
    run = job("--resume", "--threads=3")
    assert "going on after" in run.stderr
    assert (status, run.returncode, job.files()) == (1, 1, [whole])


@pytest.mark.parametrize("name", ["r.jsonl", "r.csv"])
@pytest.mark.parametrize(
    ("words", "count"),
    [
        (["explain", "--target=all"], 40),
        (["interactions"], 40),
        (["diagnose", "--baseline=mask"], 40),
        (["predict"], 500),
    ],
)
def test_texts_resume_to_the_bytes_of_an_unbroken_run(texts, name, words, count):
    check_resumes_after_a_full_disk(texts(*words, name=name, count=count))


@pytest.mark.parametrize(
    ("words", "name", "count"),
    [
        (["explain"], "r.jsonl", 7000),
        (["explain", "--background", "few.csv"], "r.csv", 7000),
        (["interactions", "--top-pairs=2"], "r.csv", 7000),
        (["predict"], "r.csv", 7000),
        (["explain", "--background", "few.csv", "--scale=probability"], "r.jsonl", 100),
    ],
)
def test_tables_resume_to_the_bytes_of_an_unbroken_run(table, words, name, count):
    check_resumes_after_a_full_disk(table(*words, name=name, count=count))


def test_a_run_resumes_twice_and_does_not_repeat_its_rows(texts):
    job = texts()
    _, whole = job.unbroken()
    job.fill_disk_at(len(whole) // 3)
    job.fill_disk_at(len(whole) * 2 // 3, "--resume")
    finished = job.output.read_bytes().count(b"\n")
    said = job("--resume").stderr
    assert f"after {finished} rows, 3 of them bad" in said
    assert "row 7" not in said
    assert "3 rows failed" in said
    assert job.files() == [whole]


def test_a_summary_comes_from_the_resumed_rows(texts, command):
    job = texts()
    job.fill_disk_at(10_000)
    job("--resume")
    summary = command("report", "--input", job.output, "--summary", "--format=csv").stdout
    assert summary == command(*job.words, "--summary", "--format=csv").stdout
    assert "confusing" in summary


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_run_resumes_after_a_signal(texts, number):
    job = texts(count=600)
    _, whole = job.unbroken()
    with job.start() as run:
        while not (job.checkpoint.exists() and job.checkpoint.stat().st_size):
            assert run.poll() is None
            time.sleep(0.001)
        run.send_signal(number)
        assert ("add --resume" in run.stderr.read()) == (number == signal.SIGINT)
    assert run.returncode == -number
    assert len(job.output.read_bytes()) < len(whole)
    assert "going on after" in job("--resume").stderr
    assert job.files() == [whole]


def change(path, old, new):
    head, _, tail = Path(path).read_text().rpartition(old)
    assert head
    Path(path).write_text(head + new + tail)


@pytest.mark.parametrize(
    ("words", "edit", "named"),
    [
        (["--seed=1"], None, "--seed has changed"),
        (["--format=csv"], None, "--format has changed"),
        ([], ("texts.jsonl", '"id": 39', '"id": 93'), "--input has changed"),
        ([], ("model/config.json", "POSITIVE", "GOOD"), "the model has changed"),
        ([], ("model/vocab.txt", "never", "newer"), "the model has changed"),
        ([], ("r.jsonl", '"additive": true', '"additive": null'), "it was edited"),
    ],
)
def test_a_changed_run_is_refused_and_touches_nothing(texts, tmp_path, words, edit, named):
    job = texts()
    job.fill_disk_at(10_000)
    if edit:
        change(tmp_path / edit[0], *edit[1:])
    before = job.files()
    run = job("--resume", *words)
    assert run.returncode != 0
    assert named in run.stderr
    assert job.files() == before


def test_another_background_or_command_is_refused(table, tmp_path):
    job = table("explain", "--background", "few.csv", "--scale=probability", count=100)
    job.fill_disk_at(40_000, "--threads=1")
    change(tmp_path / "few.csv", "\n", "\n9")
    assert "--background has changed" in job("--resume").stderr
    job.words[0] = "interactions"
    assert "the command has changed" in job("--resume").stderr


def test_the_input_may_move(texts, tmp_path):
    job = texts()
    _, whole = job.unbroken()
    job.fill_disk_at(10_000)
    job.words[job.words.index("--input") + 1] = "-"
    with (tmp_path / "texts.jsonl").open() as rows, job.start("--resume", stdin=rows) as run:
        assert "going on after" in run.stderr.read()
    assert job.files() == [whole]


@pytest.mark.parametrize("harm", ["lost", "miscounted", "ahead of the output"])
def test_rows_are_compared_where_the_checkpoint_is_of_no_use(texts, harm):
    job = texts(name="r.csv")
    _, whole = job.unbroken()
    job.fill_disk_at(len(whole) // 2)
    if harm == "lost":
        job.checkpoint.unlink()
    elif harm == "miscounted":
        title, _, rest = job.checkpoint.read_text().split(" ", 2)
        job.checkpoint.write_text(f"{title} {9:016x} {rest}")
    else:
        os.truncate(job.output, 1000)
    assert "computed again" in job("--resume").stderr
    assert job.files() == [whole]


def test_a_finished_file_is_checked_and_kept(texts, tmp_path):
    job = texts()
    job("--resume")  # with nothing to continue, it starts
    status, whole = job.unbroken()
    assert (job("--resume").returncode, job.files()) == (status, [whole])
    assert "not what this run writes" in job("--resume", "--baseline=mask").stderr
    rows = (tmp_path / "texts.jsonl").read_text()
    (tmp_path / "texts.jsonl").write_text(rows.rpartition("\n")[0])
    assert "not what this run writes" in job("--resume").stderr
    assert job.files() == [whole]


def test_rows_from_a_pipe_are_compared(texts, tmp_path):
    job = texts()
    _, whole = job.unbroken()
    job.fill_disk_at(10_000)
    job.words[job.words.index("--input") + 1] = "-"
    run = job("--resume", stdin=(tmp_path / "texts.jsonl").read_text())
    assert "computed again" in run.stderr
    assert job.files() == [whole]


@pytest.mark.parametrize("words", [["--summary"], ["--format=html"], ["--format=pretty"]])
def test_what_is_written_at_the_end_cannot_be_resumed(texts, words):
    job = texts()
    run = job("--resume", *words)
    assert (run.returncode, job.files()) == (2, [])
    assert "`shapwise report`" in run.stderr


def test_resume_needs_a_file(texts, command, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    words = texts().words
    assert "regular file as --output" in command(*words, "--resume").stderr
    assert "regular file as --output" in command(*words, "--resume", "--output", pipe).stderr
    assert command(*words, "--resume", "--no-resume").stdout.count("\n") == 40


@pytest.mark.parametrize("words", [[], ["--resume"]])
def test_two_runs_do_not_write_one_file(texts, words):
    job = texts()
    job.output.write_text("under way")
    with job.output.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "another run is writing" in job(*words).stderr
    assert job.files() == [b"under way"]


def test_ctrl_c_ends_a_run_that_cannot_notice(texts):
    job = texts(count=600)
    job.output = "-"
    with job.start(stdout=subprocess.PIPE) as run:  # nobody reads, so the pipe fills
        fcntl.fcntl(run.stdout, fcntl.F_SETPIPE_SZ, 4096)
        run.stdout.buffer.raw.read(1)
        time.sleep(0.3)
        run.send_signal(signal.SIGINT)
        assert run.wait(timeout=30) == -signal.SIGINT
        assert run.stderr.read().endswith("interrupted\n")

"""The command, as a user runs it."""

import csv
import json
import os
import pty
import signal
import subprocess

import pytest

PLOT = "plot is fun but confusing"
LONG = " ".join([PLOT] * 12)


@pytest.fixture
def model(checkpoints):
    return ["--model", checkpoints / "distilbert"]


def test_an_explanation_adds_up_to_the_prediction(command, model):
    (predicted,) = command.lines("predict", *model, "--text", PLOT)
    (line,) = command.lines("explain", *model, f"--text={PLOT}")
    assert line["format"] == "shapwise/1"
    assert line["output"] == max(predicted["outputs"], key=predicted["outputs"].get)
    assert line["prediction"] == pytest.approx(predicted["outputs"][line["output"]], abs=1e-6)
    assert [PLOT[f["start"] : f["end"]] for f in line["features"]] == PLOT.split()
    total = line["base"] + sum(f["value"] for f in line["features"])
    assert total == pytest.approx(line["prediction"], abs=1e-9)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["explian"], "not a command"),
        (["explain", "--text", "a"], "needs --model"),
        (["explain", "MODEL"], "either --text TEXT or --input FILE"),
        (["explain", "MODEL", "--text", "a", "b"], "follows no option"),
        (["explain", "MODEL", "--text", "a", "--text", "b"], "given twice"),
        (["explain", "MODEL", "--text"], "needs a value"),
        (["explain", "MODEL", "--text", "a", "--bugdet", "9"], "did you mean --budget?"),
        (["explain", "MODEL", "--text", "a", "--budg", "9"], "no option --budg;"),
        (["explain", "MODEL", "--text", "--quiet"], "needs a value"),
        (["explain", "MODEL", "--text", "a", "-q"], "follows no option"),
        (["explain", "MODEL", "--text", "a", "--no-budget"], "no option --no-budget"),
        (["explain", "MODEL", "--text", "a", "--quiet=maybe"], "true or false"),
        (["explain", "MODEL", "--text", "a", "--budget", "-1"], "whole number"),
        (["explain", "MODEL", "--text", "a", "--level", "95"], "between 0 and 1"),
        (["explain", "MODEL", "--text", "a", "--baseline", "zero"], "pad, delete, mask"),
        (["explain", "MODEL", "--text", "a", "--target", "HAPPY"], "NEGATIVE, POSITIVE"),
        (["explain", "MODEL", "--text", "a", "--groups", "g.json"], "is for table models"),
        (["explain", "MODEL", "--text", "a", "--keep", "id"], "goes with --input"),
        (["explain", "MODEL", "--text", "a", "--output", "r.parquet"], "jsonl, csv, html"),
        (["explain", "MODEL", "--text=a", "--target=predicted", "--target=POSITIVE"], "joined"),
        (["predict", "MODEL", "--text", "a", "--budget", "9"], "predict has no option --budget"),
        (["train", "MODEL", "--input", "rows.csv"], "needs --output"),
    ],
)
def test_wrong_usage_gets_one_line_and_status_2(command, model, words, message):
    run = command(*[part for word in words for part in (model if word == "MODEL" else [word])])
    assert (run.returncode, run.stdout) == (2, "")
    assert message in run.stderr
    assert run.stderr.count("\n") == 1


@pytest.mark.parametrize("name", ["no/such/folder", "missing.json", "owner/uncached"])
def test_an_unknown_model_gets_one_line_and_status_1(command, name):
    run = command("explain", "--model", name, "--text", "a")
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (1, "", 1)
    assert name in run.stderr


def test_one_bad_row_loses_no_other(command, model):
    rows = '{"text": "fun", "id": 1}\n{"text": \n{"text": "", "id": 3}\n{"text": "plot", "id": 4}\n'
    run = command("explain", *model, "--input", "-", "--keep", "id", stdin=rows)
    lines = [json.loads(line) for line in run.stdout.splitlines()]
    assert run.returncode == 1
    assert [line["index"] for line in lines] == [0, 1, 2, 3]
    assert ["error" in line for line in lines] == [False, True, False, False]
    assert (lines[2]["features"], lines[3]["keep"]) == ([], {"id": 4})
    assert "row 1" in run.stderr


def test_a_prediction_says_where_the_text_was_cut(command, model):
    (line,) = command.lines("predict", *model, "--text", PLOT, "--max-length", 5)
    assert line["truncated_at"] == len("plot is fun")
    assert "was cut" in line["notes"][0]


def test_an_empty_second_text_is_no_pair(command, checkpoints):
    words = ["predict", "--model", checkpoints / "bert", "--text", PLOT]
    assert command.lines(*words, "--text-pair=") == command.lines(*words)


def test_a_first_text_is_not_taken_for_a_header(command, model):
    run = command("predict", *model, "--input=-", stdin="plot is fun\tthe cast\nit ends\tnever\n")
    assert (run.returncode, run.stdout) == (1, "")
    assert "--header" in run.stderr


def test_a_corpus_needs_none_of_the_inputs_columns(command, model, examples):
    words = ["explain", *model, "--baseline=random", "--corpus", examples / "corpus.txt"]
    (line,) = command.lines(*words, "--input=-", "--text-column=review", stdin="id,review\n1,fun\n")
    assert line["features"] == command.lines(*words, "--text=fun")[0]["features"]
    clash = command(*words, "--text", PLOT, "--samples=100", "--budget=50")
    assert "only one of --samples and --budget" in clash.stderr


def test_evaluate_notices_another_set_up(command, model, tmp_path):
    path = tmp_path / "r.jsonl"
    command("explain", *model, "--text", PLOT, "--max-length=5", "--output", path)
    words = ["evaluate", *model, "--input", path, "--top=20,20"]
    assert "max_length 5" in command.lines(*words)[-1]["notes"][0]
    assert ["notes" in line for line in command.lines(*words, "--max-length=5")] == [False] * 3


def test_every_view_has_the_asymmetric_figures(command, model):
    words = ["interactions", *model, "--text", PLOT, "--index=asymmetric"]
    influence = command.lines(*words)[0]["features"][0]["influence"]
    assert f"{influence:+.3f}" in command(*words, "--format=pretty").stdout
    lines = list(csv.DictReader(command(*words, "--format=csv").stdout.splitlines()))
    assert json.loads(lines[0]["details"])["influence"] == influence
    assert (lines[-1]["scale"], lines[-1]["additive"]) == ("log-probability", "false")


def test_a_summary_keeps_baselines_apart(command, model):
    runs = [command("explain", *model, "--text", PLOT, "--baseline", b) for b in ["pad", "mask"]]
    words = ["report", "--input=-", "--summary", "--format=jsonl"]
    groups = command.lines(*words, stdin=runs[0].stdout * 2 + runs[1].stdout)
    assert [(g["method"]["baseline"], g["rows"]) for g in groups] == [("pad", 2), ("mask", 1)]


def test_invalid_utf8_is_named(command, model):
    run = command("explain", *model, "--text", "caf\udce9")
    assert run.returncode == 1
    assert "invalid UTF-8 at byte 3" in run.stderr


@pytest.mark.parametrize(
    ("name", "start"), [("r.jsonl", '{"format"'), ("r.csv", "index,"), ("r.html", "<!doctype")]
)
def test_the_extension_sets_the_format(command, model, tmp_path, name, start):
    assert command.lines("explain", *model, "--text", PLOT, "--output", tmp_path / name) == []
    assert (tmp_path / name).read_text().lower().startswith(start)


def test_a_failure_spares_the_old_output(command, tmp_path):
    old = tmp_path / "old.jsonl"
    old.write_text("precious")
    assert command("explain", "--model", "gone.json", "--text", "a", "--output", old).returncode
    assert old.read_text() == "precious"


def test_a_message_cannot_drive_the_terminal(command, model):
    run = command("explain", *model, "--text", "a", "--target", "\x1b[2J\x9b")
    assert run.returncode == 2
    assert not {"\x1b", "\x9b"} & set(run.stderr)


def test_a_terminal_gets_colour(command, model):
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    subprocess.run([command.path, "explain", *model, "--text", PLOT], stdout=theirs, env=env)
    shown = os.read(ours, 1 << 16).decode(errors="replace")
    os.close(ours)
    os.close(theirs)
    assert "\x1b[" in shown
    assert "confusing" in shown


@pytest.mark.parametrize("quiet", [[], ["--quiet"]])
def test_a_terminal_hears_what_a_models_file_leaves_open(command, examples, quiet):
    ours, theirs = pty.openpty()
    words = ["--model", examples / "loans-xgboost.json", "--input", examples / "loans.csv", *quiet]
    subprocess.run([command.path, "predict", *words], stdout=subprocess.PIPE, stderr=theirs)
    os.write(theirs, b".")
    shown = os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    assert (b"base_margin" in shown) == (not quiet)


def start_long_run(command, model, tmp_path):
    texts = tmp_path / "texts.txt"
    texts.write_text(f"{PLOT}\n" + f"{LONG}\n" * 5000)
    words = [command.path, "explain", *model, "--input", texts, "--quiet"]
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_ctrl_c_stops_the_run_and_keeps_finished_rows(command, model, tmp_path):
    with start_long_run(command, model, tmp_path) as run:
        first = run.stdout.readline()
        run.send_signal(signal.SIGINT)
        rest = run.stdout.read().splitlines()
    assert run.returncode == -signal.SIGINT
    assert [json.loads(line)["index"] for line in [first, *rest]] == list(range(len(rest) + 1))
    assert len(rest) < 5000


def test_a_closed_pipe_ends_quietly(command, model, tmp_path):
    with start_long_run(command, model, tmp_path) as run:
        run.stdout.readline()
        run.stdout.close()
        assert run.stderr.read() == ""


def test_each_commands_help_lists_its_options(command):
    overview = command("--help").stdout
    for name in ["explain", "predict", "interactions", "diagnose", "evaluate", "train", "info"]:
        assert f"  {name} " in overview
        assert "--model MODEL" in command(name, "--help").stdout
    assert "--top-pairs" in command("interactions", "-h").stdout
    assert "--top-pairs" not in command("explain", "-h").stdout


def test_info_names_the_forced_kernels(command, model):
    (facts,) = command.lines("info", *model, "--threads", "3", env={"SHAPWISE_ISA": "scalar"})
    assert (facts["kernels"], facts["threads"]) == ("scalar", 3)
    assert facts["labels"] == ["NEGATIVE", "POSITIVE"]
    assert command("info", env={"SHAPWISE_ISA": "mmx"}).returncode == 2

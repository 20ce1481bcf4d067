"""Writing files: the command and Python keep what was there, and never overwrite an input."""

import fcntl
import json
import os
import resource
import shutil
import signal
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

import shapwise

OLD = b"what was there"


@pytest.fixture
def here(examples, checkpoints, tmp_path, monkeypatch):
    """A working folder with a model, its rows, and a folder for what is written."""
    shutil.copy(examples / "loans-xgboost.json", tmp_path / "model.json")
    shutil.copy(examples / "loans.csv", tmp_path / "rows.csv")
    shutil.copytree(checkpoints / "distilbert", tmp_path / "bert")
    (tmp_path / "out").mkdir()
    monkeypatch.chdir(tmp_path)
    return tmp_path


JOB = ["--model", "model.json", "--input", "rows.csv"]
QUICK = ["--epochs=1", "--threads=1"]
WHOLE = ["page", "train", "Explanation.save", "save_model", "train()", "Explainer.save"]


@pytest.fixture(scope="module")
def trained(examples):
    return shapwise.train(examples / "loans-xgboost.json", examples / "loans.csv", epochs=1)


@pytest.fixture
def save(request, command, here, trained):
    """Writes a file in one of the ways that there are, and raises if that fails."""

    def by_command(*words):
        def write(path):
            run = command(*words, *JOB, "--output", path)
            if run.returncode:
                raise (ValueError if run.returncode == 2 else OSError)(run.stderr)

        return write

    model, rows = here / "model.json", here / "rows.csv"
    return {
        "rows": by_command("explain"),
        "page": by_command("explain", "--format=html"),
        "train": by_command("train", *QUICK),
        "Explanation.save": lambda path: shapwise.Explainer(model)(rows).save(path),
        "save_model": lambda path: shapwise.save_model(model, path),
        "train()": lambda path: shapwise.train(model, rows, path, epochs=1, threads=1),
        "Explainer.save": lambda path: (shapwise.Explainer(model)(rows), trained.save(path)),
    }[request.param]


every_way = pytest.mark.parametrize("save", ["rows", *WHOLE], indirect=True)


def written():
    return sorted(path.name for path in Path("out").iterdir())


@contextmanager
def full_disk():
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("save", sorted({"rows", *WHOLE} - {"train()"}), indirect=True)  # slow
def test_permissions_owner_and_links_are_kept(save, here):
    file, link, other_name = (here / "out" / name for name in ("file", "link", "other_name"))
    link.symlink_to("file")  # which is not there yet
    save(link)
    content = file.read_bytes()
    file.write_bytes(OLD)
    file.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(file, 1234, 4321)
    before = file.stat()
    save(link)
    after = file.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (0o100640, before.st_uid, before.st_gid)
    assert (link.is_symlink(), file.read_bytes()) == (True, content)
    other_name.hardlink_to(file)
    for old in (OLD, content + OLD):
        file.write_bytes(old)
        save(file)
        assert other_name.read_bytes() == content
    assert written() == ["file", "link", "other_name"]


def test_an_access_list_is_kept(here):
    file, key = here / "out/file", "system.posix_acl_access"
    file.write_bytes(OLD)
    entries = [(1, 6, -1), (2, 4, 1234), (4, 0, -1), (16, 4, -1), (32, 0, -1)]  # 1234 may read
    wanted = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(file, key, wanted)
    except OSError:
        pytest.skip("this file system has no access lists")
    shapwise.save_model("model.json", file)
    assert os.getxattr(file, key) == wanted


@every_way
def test_a_pipe_is_written_to(save, here):
    os.mkfifo(pipe := here / "out/pipe")
    save(here / "plain")
    with ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_bytes)
        save(pipe)
    assert received.result() == (here / "plain").read_bytes()
    assert (pipe.is_fifo(), written()) == (True, ["pipe"])


@pytest.mark.parametrize("save", WHOLE, indirect=True)
def test_a_full_disk_spares_a_whole_file(save, here):
    (here / "out/file").write_bytes(OLD)
    for name in ("file", "new"):
        with pytest.raises(OSError, match="free some space"), full_disk():
            save(here / "out" / name)
    assert ((here / "out/file").read_bytes(), written()) == (OLD, ["file"])


@every_way
def test_what_cannot_be_written_is_named(save, here):
    (here / "out/file").write_bytes(OLD)
    (here / "out/file").chmod(0o444)
    for name, reason in [("file", "Permission denied"), ("gone/file", "No such file")]:
        with pytest.raises(OSError, match=f"out/{name}: {reason}"):
            save(here / "out" / name)
    assert (here / "out/file").read_bytes() == OLD


@every_way
def test_an_input_is_no_output_by_any_name(save, here):
    for name in ("model.json", "rows.csv"):
        content = (here / name).read_bytes()
        shapwise.Explainer(here / "model.json")(here / "rows.csv")
        (here / "out" / name).symlink_to(here / name)
        (here / f"{name}.other_name").hardlink_to(here / name)
        for path in (name, f"out/../{name}", f"out/{name}", f"{name}.other_name"):
            with pytest.raises(ValueError, match="would overwrite a file that this run reads"):
                save(path)
        assert (here / name).read_bytes() == content


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "pytorch_model.bin"])
def test_a_models_files_are_no_output(command, here, name):
    (here / "bert/pytorch_model.bin").write_bytes(OLD)  # which is never read
    file = here / "bert" / name
    content = file.read_bytes()
    words = ["predict", "--model", "bert", "--text", "fun"]
    assert command(*words, "--output", file).returncode == 2
    with file.open("ab") as end:
        assert subprocess.run([command.path, *words], stdout=end).returncode == 2
    assert file.read_bytes() == content
    for _ in range(2):
        assert command(*words, "--output", "bert/results.jsonl").returncode == 0


def test_standard_streams_count_as_files(command, here):
    content = (here / "rows.csv").read_bytes()
    words = [command.path, "explain", "--model", "model.json", "--input", "-"]
    with Path("rows.csv").open("rb") as start, Path("rows.csv").open("ab") as end:
        assert subprocess.run(words, stdin=start, stdout=end).returncode == 2
        assert subprocess.run([*words, "--output=rows.csv"], stdin=start).returncode == 2
    assert (here / "rows.csv").read_bytes() == content


def test_python_may_renew_a_file_of_its_own_kind(here, trained):
    for _ in range(2):
        shapwise.save_model("model.json", "saved")
        shapwise.Explainer("saved")(here / "rows.csv").save("results")
        shapwise.load("results")[:3].save("results")
        trained.save("explainer")
        shapwise.Explainer(explainer="explainer").save("explainer")
    assert len(shapwise.load("results")) == 3
    with pytest.raises(ValueError, match="would overwrite"):
        shapwise.train("saved", here / "rows.csv", "saved", epochs=1)


def test_results_that_another_program_rewrote_may_be_renewed(here):
    shapwise.Explainer("model.json")(here / "rows.csv").save("results")
    rows = map(json.loads, Path("results").read_text().splitlines())
    lines = [json.dumps(row, sort_keys=True, separators=(",", ":")) for row in rows]
    Path("results").write_text("\n".join(lines))
    shapwise.load("results")[:3].save("results")
    assert len(shapwise.load("results")) == 3


def test_a_file_that_gave_nothing_is_no_input(here):
    explainer = shapwise.Explainer("model.json")
    result = explainer(here / "rows.csv")
    for name in ("out/page.html", "out/table.csv"):
        result.save(name)
        for read in (shapwise.load, explainer):
            with pytest.raises(ValueError, match=name):
                read(here / name)
        result[:1].save(name)
    Path("empty").touch()
    assert len(shapwise.load("empty")) == 0
    result.save("empty")
    assert len(shapwise.load("empty")) == len(result)


@pytest.mark.parametrize("words", [["explain"], ["explain", "--format=html"], ["train", *QUICK]])
@pytest.mark.parametrize("old", [[], ["file"]])
def test_a_second_run_is_refused_and_a_kill_leaves_nothing(command, here, words, old):
    for name in old:
        (here / "out" / name).write_bytes(OLD)
    (here / "link").symlink_to("out/file")
    os.mkfifo("slow")
    first = [command.path, *words, "--model=model.json", "--input=slow", "--output=out/file"]
    with subprocess.Popen(first) as run, Path("slow").open("wb"):  # it now waits for rows
        assert "another run is writing" in command(*words, *JOB, "--output=link").stderr
        with pytest.raises(OSError, match="another run is writing"):
            shapwise.save_model("model.json", "out/file")
        shapwise.save_model("model.json", "out/other")
        run.send_signal(signal.SIGKILL)
    assert written() == [*old, "other"]
    assert all((here / "out" / name).read_bytes() == OLD for name in old)
    shapwise.save_model("model.json", "out/file")


def test_a_lock_on_the_folder_is_no_obstacle(command, here):
    folder = os.open("out", os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    assert command("predict", *JOB, "--output=out/file").returncode == 0
    os.close(folder)


@pytest.mark.parametrize("content", [OLD, b"", None])
def test_another_programs_checkpoint_is_left_alone(command, here, content):
    other = here / "out/file.checkpoint"
    if content is None:
        other.symlink_to("nowhere")
    else:
        other.write_bytes(content)
    assert "is not a checkpoint" in command("train", *QUICK, *JOB, "--output=out/file").stderr
    for more in ([], ["--resume"]):
        assert command("explain", *JOB, "--output=out/file", *more).returncode == 0
    assert written() == ["file", "file.checkpoint"]
    assert other.is_symlink() if content is None else other.read_bytes() == content


@pytest.mark.parametrize("closed", [(2,), (1,), (0, 1, 2)])
def test_a_closed_stream_lets_no_message_into_a_result(command, here, closed):
    with Path("rows.csv").open("a") as rows:
        rows.write("a torn,row\n")
    assert "row 200" in command("explain", *JOB, "--output=open").stderr
    words = [command.path, "explain", *JOB, "--output=closed"]
    subprocess.run(words, preexec_fn=lambda: [os.close(stream) for stream in closed])
    assert (here / "closed").read_bytes() == (here / "open").read_bytes()


def test_results_for_a_closed_stream_are_a_failure(command, here):
    words = [command.path, "predict", *JOB]
    run = subprocess.run(words, preexec_fn=lambda: os.close(1), stderr=subprocess.PIPE, text=True)
    assert (run.returncode, "cannot write the standard output" in run.stderr) == (1, True)

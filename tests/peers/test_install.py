"""Each way to install works away from the checkout."""

import copy
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from tests.python import test_hub
from tests.python.test_hub import COMMIT, WEIGHTS, downloads, environment

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / "build" / "wheel-tools" / "bin"
TEXT_MODEL = ROOT / "tests" / "fixtures" / "checkpoints" / "distilbert"
FOREST = ROOT / "examples" / "loans-forest.safetensors"
GLIBC = {"libc", "libm", "libpthread", "libdl", "librt"}
USE = f"""
import shapwise
assert shapwise.__file__.startswith(sys.prefix), shapwise.__file__
text = shapwise.Explainer({str(TEXT_MODEL)!r})("plot is fun")[0]
table = shapwise.Explainer({str(FOREST)!r})([50000, 9000, 700, 3, 0, 1])[0]
for row in (text, table):
    assert abs(row.base_values + row.values.sum() - row.predictions) < 1e-5
"""
USE_OTHERS = """
import sklearn.ensemble, torch, xgboost
torch.set_num_threads(2)
assert (torch.ones(300, 300) @ torch.ones(300, 300))[0, 0] == 300
xgboost.XGBRegressor(n_estimators=2).fit([[0], [1]], [0, 1])
"""


def run(*words, cwd, **env):
    plain = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        list(map(str, words)), cwd=cwd, env=plain | env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(what, python, folder):
    """A fresh environment, in which the package and the command work."""
    run(python, "-m", "venv", "--without-pip", folder, cwd=folder)
    fresh = folder / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", fresh, "install", "--no-compile", what, cwd=folder)
    run(fresh, Path(__file__).with_name("use_installed.py"), cwd=folder)
    return fresh


def libraries_needed(python):
    """By the command and the extension."""
    files = [python.with_name("shapwise"), *python.parents[1].rglob("shapwise/_native*.so")]
    assert len(files) == 2
    entries = run("readelf", "--dynamic", *files, cwd=ROOT)
    return set(re.findall(r"\(NEEDED\).*\[(?!ld-linux)(.+)\.so", entries))


@pytest.fixture(scope="module")
def wheel():
    run("make", "wheel", cwd=ROOT)
    return max((ROOT / "dist").glob("*.whl"), key=os.path.getmtime)


@pytest.fixture(scope="module")
def wheel_python(wheel, tmp_path_factory):
    """The wheel is built with one version of Python, and installed in another."""
    return install(wheel, sys.executable, tmp_path_factory.mktemp("wheel"))


def test_the_wheel_is_small_and_needs_only_an_old_glibc(wheel, wheel_python):
    assert wheel.stat().st_size < 10_000_000
    assert "-cp311-abi3-manylinux_2_28_" in wheel.name
    verdict = " ".join(run(TOOLS / "auditwheel", "show", wheel, cwd=ROOT).split())
    assert int(re.search(r'platform tag: "manylinux_2_(\d+)', verdict)[1]) <= 28
    assert libraries_needed(wheel_python) <= GLIBC


def test_the_wheel_has_the_licences_of_what_it_holds(wheel):
    with zipfile.ZipFile(wheel) as archive:
        texts = {Path(n).stem: archive.read(n) for n in archive.namelist() if "/licenses/" in n}
    assert all(b"copyright" in texts[n].lower() for n in ["LICENSE", "json_c", "pcre2", "utf8proc"])


@pytest.mark.parametrize(
    "parts", [(USE, USE_OTHERS, USE), (USE_OTHERS, USE, USE_OTHERS)], ids=["before", "after"]
)
def test_the_wheel_lives_beside_torch(wheel_python, tmp_path, parts):
    start = f"import sys\nsys.path.append({sysconfig.get_path('platlib')!r})"
    end = "assert torch.get_num_threads() == 2"
    run(wheel_python, "-c", "".join([start, *parts, end]), cwd=tmp_path)


def test_the_wheels_command_takes_parquet(wheel_python, tmp_path):
    program = wheel_python.parent / "shapwise"
    rows = pd.read_csv(ROOT / "examples" / "loans.csv")
    rows.to_parquet(tmp_path / "rows.parquet")
    words = [program, "explain", "--model", FOREST, "--input", "rows.parquet", "--keep", "id"]
    words += ["--reasons", 2, "--output", "reasons.parquet"]
    with pytest.raises(AssertionError, match=r"pip install .shapwise\[arrow\]"):
        run(*words, cwd=tmp_path)
    run(*words, cwd=tmp_path, PYTHONPATH=sysconfig.get_path("platlib"))  # which has the extra
    assert pd.read_parquet(tmp_path / "reasons.parquet")["id"].equals(rows["id"])


def test_pip_installs_from_git_with_a_compiler_alone(wheel, tmp_path, monkeypatch):
    """The wheel's toolchain sees no library but glibc."""
    monkeypatch.setenv("CMAKE_TOOLCHAIN_FILE", str(ROOT / "cmake" / "manylinux.cmake"))
    monkeypatch.setenv("SHAPWISE_SOURCES", os.getenv("SHAPWISE_SOURCES", f"{ROOT}/build/sources"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("CCACHE_BASEDIR", str(tmp_path))  # pip's clone may reuse the wheel's objects
    assert libraries_needed(install(f"git+file://{ROOT}", TOOLS / "python", tmp_path)) <= GLIBC


def test_an_archive_with_another_hash_is_refused(tmp_path):
    archive = tmp_path / "library.tar.gz"
    archive.write_bytes(b"something else")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(user NONE)\n"
        f"include({ROOT}/cmake/pinned.cmake)\n"
        f"pinned_source(library {archive.as_uri()} {'0' * 64})\n"
    )
    with pytest.raises(AssertionError, match=r"downloaded\s+has\s+another\s+hash"):
        run("cmake", ".", cwd=tmp_path, SHAPWISE_SOURCES="")
    with pytest.raises(AssertionError, match=r"no\s+archive\s+with\s+that\s+hash"):
        run("cmake", ".", cwd=tmp_path, SHAPWISE_SOURCES=str(tmp_path))


serve, predict, expected = test_hub.serve, test_hub.predict, test_hub.expected


class TestTheWheelDownloadsAsLibcurlDoes:
    """It has none, and goes through huggingface_hub."""

    test_layout = staticmethod(test_hub.test_the_cache_has_huggingface_hubs_layout)
    test_shards = staticmethod(test_hub.test_shards_are_fetched)
    test_offline = staticmethod(test_hub.test_the_cache_serves_offline_and_without_a_network)
    test_hash = staticmethod(test_hub.test_a_wrong_hash_is_refused_and_not_kept)
    test_refusals = staticmethod(test_hub.test_refusals_name_the_remedy)
    test_unknown = staticmethod(test_hub.test_an_unknown_architecture_is_refused_before_its_weights)
    test_failing_hub = staticmethod(test_hub.test_a_cached_model_does_not_wait_for_a_failing_hub)
    test_failed_update = staticmethod(test_hub.test_a_failed_update_spares_the_cached_model)

    @pytest.fixture
    def command(self, command, wheel_python, monkeypatch):
        monkeypatch.delenv("PYTHONPATH", raising=False)
        own = copy.copy(command)
        own.path = wheel_python.with_name("shapwise")
        return own

    def test_a_busy_hub_is_asked_again(self, serve, predict, expected):
        hub = serve()
        hub.faults["HEAD", "config.json"] = [503]
        assert predict(hub).stdout == expected

    def test_the_token_goes_to_the_hub_alone(self, serve, predict, expected):
        hub, store = serve(), serve()
        hub.store = store.url.replace("127.0.0.1", "localhost")
        hub.faults["HEAD", WEIGHTS] = [
            {"status": 302, "Location": f"{hub.store}/acme/tiny/resolve/{COMMIT}/{WEIGHTS}"}
            | {"X_Repo_Commit": COMMIT, "X_Linked_Size": len(hub.files[WEIGHTS])}
            | {"X_Linked_Etag": test_hub.tag(WEIGHTS, hub.files[WEIGHTS])}
        ] * 2
        assert predict(hub, HF_TOKEN="secret").stdout == expected
        sent = [
            {value for *_, headers in side.requests for value in headers.values()}
            for side in (hub, store)
        ]
        assert ["Bearer secret" in values for values in sent] == [True, False]
        assert downloads(store)

    def test_a_failure_quotes_no_secret(self, serve, predict):
        hub, store = serve(), serve()
        hub.faults["GET", WEIGHTS] = [{"status": 302, "Location": f"{store.url}/a?sig=secret"}]
        said = predict(hub).stderr
        assert "cannot download" in said and "secret" not in said
        said = predict(hub, "acme/other", HF_TOKEN="secret\v2").stderr  # no header can hold it
        assert "acme/other" in said and "secret" not in said

    def test_a_name_that_no_hub_allows_is_refused_in_one_line(self, serve, predict):
        [line] = predict(serve(), "acme/ti--ny").stderr.splitlines()
        assert line.endswith("check the path or the name")

    def test_a_cache_that_cannot_be_written_is_named(self, serve, predict, tmp_path):
        (tmp_path / "hub").touch()
        assert "check its space and permissions" in predict(serve()).stderr

    def test_ctrl_c_ends_a_stalled_download(self, serve, command, tmp_path):
        hub = serve()
        hub.faults["GET", WEIGHTS] = ["stall"]
        with subprocess.Popen(
            [command.path, "info", "--model", "acme/tiny"],
            env=os.environ | environment(hub, tmp_path),
            stderr=subprocess.PIPE,
            process_group=0,
        ) as program:
            assert hub.stalled.wait(60)
            os.killpg(program.pid, signal.SIGINT)
            assert program.stderr.read() == b"shapwise: interrupted\n"
        assert program.returncode == -signal.SIGINT

    def test_python_downloads_too(self, serve, wheel_python, tmp_path):
        hub = serve()
        hub.files["pytorch_model.bin"] = b"a pickle"
        use = "import shapwise\nprint(shapwise.Explainer('acme/tiny').info['model_id'])"
        settings = environment(hub, tmp_path)
        with pytest.raises(AssertionError, match=r"OSError: .*pip install huggingface_hub"):
            hidden = f"import sys\nsys.modules['huggingface_hub'] = None\n{use}"
            run(wheel_python, "-c", hidden, cwd=tmp_path, **settings)
        assert run(wheel_python, "-c", use, cwd=tmp_path, **settings).strip() == COMMIT
        assert downloads(hub) and not downloads(hub, "pytorch_model.bin")

    def test_a_command_without_its_script_names_the_remedy(self, serve, predict, command, tmp_path):
        command.path = Path(shutil.copy(command.path, tmp_path))
        assert "`hf download`" in predict(serve()).stderr

    def test_the_readmes_first_example(self, command, tmp_path):
        model = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
        words = ["explain", "--model", model, "--text", "plot is fun"]
        line = run(command.path, *words, cwd=tmp_path, HF_HUB_CACHE=str(tmp_path / "hub"))
        assert json.loads(line)["output"] == "POSITIVE"
        shutil.rmtree(tmp_path / "hub")


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", build, "--prefix", folder, cwd=folder)
    return folder


def test_c_programs_build_through_pkg_config_and_cmake(prefix, tmp_path):
    (description,) = prefix.rglob("shapwise.pc")
    flags = run("pkg-config", "--cflags", "--libs", description, cwd=tmp_path).split()
    run("cc", "-std=c11", ROOT / "examples" / "explain.c", *flags, "-o", "shared", cwd=tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(user C)\nfind_package(shapwise REQUIRED)\n"
        f"add_executable(static {ROOT}/examples/explain.c)\n"
        "target_link_libraries(static shapwise::static)\n"
    )
    run("cmake", ".", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", ".", cwd=tmp_path)
    libraries = {"LD_LIBRARY_PATH": str(description.parents[1])}
    shared = run("./shared", TEXT_MODEL, "plot is fun", cwd=tmp_path, **libraries)
    assert [line.split()[0] for line in shared.splitlines()[1:]] == ["plot", "is", "fun"]
    assert run("./static", TEXT_MODEL, "plot is fun", cwd=tmp_path) == shared


def test_the_manual_and_completion_are_installed(prefix):
    assert r"\-\-top\-pairs" in (prefix / "share/man/man1/shapwise.1").read_text()
    script = (
        "source share/bash-completion/completions/shapwise\n"
        "ask() { COMP_WORDS=(shapwise $@); COMP_CWORD=$#; _shapwise; echo ${COMPREPLY[@]}; }\n"
        "ask ex; ask explain --bu; ask explain --baseline m"
    )
    assert run("bash", "-c", script, cwd=prefix).split() == ["explain", "--budget", "mask"]

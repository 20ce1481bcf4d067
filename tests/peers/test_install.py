"""Each way to install works away from the checkout."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
TEXT_MODEL = ROOT / "tests" / "fixtures" / "checkpoints" / "distilbert"
FOREST = ROOT / "examples" / "loans-forest.safetensors"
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
    run(fresh, "-c", f"import sys{USE}", cwd=folder)
    words = ["explain", "--model", TEXT_MODEL, "--text", "fun"]
    assert '"features"' in run(folder / "bin" / "shapwise", *words, cwd=folder)
    return fresh


@pytest.fixture(scope="module")
def wheel_python(tmp_path_factory):
    """The wheel is built with the system's Python, and installed in another version."""
    run("make", "wheel", cwd=ROOT)
    wheel = max((ROOT / "dist").glob("*-abi3-manylinux*.whl"), key=os.path.getmtime)
    return install(wheel, sys.executable, tmp_path_factory.mktemp("wheel"))


def test_the_wheel_brings_its_libraries(wheel_python, tmp_path):
    maps = run(
        wheel_python, "-c", f"import sys{USE}print(open('/proc/self/maps').read())", cwd=tmp_path
    )
    loaded = {line.split()[-1] for line in maps.splitlines() if ".so" in line}
    for name in ["libjson-c", "libutf8proc", "libpcre2", "libcurl"]:
        assert {Path(path).parent.name for path in loaded if name in path} == {"shapwise.libs"}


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


def test_pip_installs_from_git(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("CCACHE_BASEDIR", str(tmp_path))  # pip's clone may reuse our objects
    install(f"git+file://{ROOT}", "/usr/bin/python3", tmp_path)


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

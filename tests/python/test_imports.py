"""The package's imports point one way, also those inside functions or only for types."""

import ast
import graphlib
import importlib.util
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2] / "python"


def imports(root):
    """For each module under `root`, the others that it imports."""
    paths = {
        ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): path
        for path in root.rglob("*.py*")
        if path.suffix in (".py", ".pyi")
    }
    graph = {}
    for module, path in paths.items():
        package, found = ".".join(path.parent.relative_to(root).parts), set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                found |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                source = importlib.util.resolve_name(
                    "." * node.level + (node.module or ""), package
                )
                names = (f"{source}.{alias.name}" for alias in node.names)
                found |= {name if name in paths else source for name in names}
        graph[module] = found & set(paths)
    return graph


def subject(module):
    return ".".join(module.split(".")[:2])


def refuse_circles(root):
    """Neither among modules, nor among the subpackages taken whole."""
    modules, subjects = imports(root), graphlib.TopologicalSorter()
    graphlib.TopologicalSorter(modules).prepare()
    for module, others in modules.items():
        subjects.add(subject(module), *(set(map(subject, others)) - {subject(module)}))
    subjects.prepare()


def test_the_package_has_no_circle():
    assert "shapwise._explainer" in imports(ROOT)["shapwise"]
    refuse_circles(ROOT)


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": "from . import b", "b.py": "def late():\n    from .a import thing"},
        {"a/x.py": "import p.b.y", "a/z.py": "", "b/y.py": "from ..a.z import thing"},
    ],
)
def test_a_circle_is_found(files, tmp_path):
    for name, text in files.items():
        (tmp_path / "p" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "p" / name).write_text(text)
    with pytest.raises(graphlib.CycleError):
        refuse_circles(tmp_path)

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_library_exports_the_headers_functions_and_nothing_else():
    header = re.sub(r"/\*.*?\*/", "", (ROOT / "include/shapwise.h").read_text(), flags=re.DOTALL)
    words = ["nm", "--dynamic", "--defined-only", "--format=posix", ROOT / "build/libshapwise.so"]
    exported = {line.split()[0] for line in subprocess.check_output(words, text=True).splitlines()}
    assert exported == set(re.findall(r"\b(shapwise_\w+)\(", header))

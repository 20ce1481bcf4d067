"""The torch route, on this machine's accelerator or else on its CPU. Nothing is downloaded."""

import pytest

from bench.random_models import best_device, describe


@pytest.fixture(scope="session")
def where():
    return best_device()


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"These tests ran on {describe(best_device())}.")

"""Fixtures for the comparisons with the real libraries on real models."""

import os
from pathlib import Path

import pytest

from bench import harness


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("SHAPWISE_BUILD", Path(__file__).parents[2] / "build"))


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("SHAPWISE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SHAPWISE_DATA names no data folder")
    return Path(folder)


@pytest.fixture(scope="session")
def checkpoint():
    return harness.checkpoint

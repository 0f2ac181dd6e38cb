"""Gives each test the same random numbers in every run, whichever tests ran before it."""

from __future__ import annotations

import importlib
import importlib.util
import random
import zlib
from collections.abc import Generator
from typing import Any

import pytest

_HAS_NUMPY = importlib.util.find_spec("numpy") is not None


def _seed(name: str) -> None:
    seed = zlib.crc32(name.encode(errors="replace"))
    random.seed(seed)
    if _HAS_NUMPY:
        importlib.import_module("numpy.random").seed(seed)


def _own_name(nodeid: str) -> str:
    """Without folders and parameters, which may name a device or a place of this machine."""
    return nodeid.partition("[")[0].rpartition("/")[2]


def pytest_collectstart(collector: pytest.Collector) -> None:
    # A module may make its inputs as it is imported.
    _seed(_own_name(collector.nodeid))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    # Before the fixtures, so that a suite's own seeds win.
    _seed(_own_name(item.nodeid))


@pytest.hookimpl(hookwrapper=True)
def pytest_fixture_setup(fixturedef: Any, request: Any) -> Generator[None, Any, None]:
    """A shared fixture is set up by whichever test comes first, and must not move that test's numbers."""
    if fixturedef.scope == "function":
        yield
        return
    _seed(fixturedef.argname)
    yield
    _seed(_own_name(request._pyfuncitem.nodeid))

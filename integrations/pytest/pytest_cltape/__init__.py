"""Runs tests on an emulated OpenCL device or on a capture.

    pytest --cltape-device mali-g610          # the whole suite, as it is: see `session`
    pytest --cltape-capture captures

    @pytest.mark.cltape(device=["vivante-imx6", "mali-t628"])     # one test: see `marker`
    def test_blur(cltape_target): ...
"""

from __future__ import annotations

import pytest

from . import marker, seeds, session

__all__: list[str] = []


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cltape")
    group.addoption(
        "--cltape-device",
        metavar="DEVICE",
        help="run every test on this emulated device: a built-in name, a profile or a capture",
    )
    group.addoption("--cltape-capture", metavar="DIR", help="replay every test from the capture in this folder")
    group.addoption("--cltape-record", action="store_true", help="record the captures, in place of replaying them")
    group.addoption("--cltape-fallback", action="store_true", help="emulate what a capture does not hold")
    group.addoption("--cltape-refresh", action="store_true", help="record the capture again if it is stale or missing")
    parser.addini("cltape", "the cltape command", default="cltape")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    # A conftest.py may use OpenCL as it is imported, so this comes before any is.
    session.enter(early_config, early_config.known_args_namespace)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> None:
    # For a plugin that a conftest.py has loaded.
    session.enter(config, config.option)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "cltape(device=..., capture=...): run on emulated OpenCL devices or on captures"
    )
    plugins = config.pluginmanager
    plugins.register(marker, "cltape-marker")
    if inner := marker.Inner.of_environment(config):
        plugins.register(inner, marker.INNER)
    elif session.is_active():
        plugins.register(session.Failures(), "cltape-failures")
    if inner or session.is_active():
        plugins.register(seeds, "cltape-seeds")

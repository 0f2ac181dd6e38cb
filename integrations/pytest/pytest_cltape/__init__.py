"""Runs a test on an emulated OpenCL device or on a capture.

    @pytest.mark.cltape(device=["vivante-imx6", "mali-t628"])
    def test_blur(cltape_target): ...

A process has only one OpenCL, so each such test runs in a pytest of its own under the `cltape`
command, and its reports are brought back.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Union

import pytest

__all__: list[str] = []

_Names = Union[str, "os.PathLike[str]", Sequence[Union[str, "os.PathLike[str]"]]]

# Set for the inner pytest: the test to run, and the file to append its reports to.
_TEST = "CLTAPE_PYTEST_TEST"
_REPORTS = "CLTAPE_PYTEST_REPORTS"

_FIXTURE = "cltape_target"
_ENDINGS = {123: "the replay diverged", 124: "the time limit ended the test", 125: "cltape failed"}


def _listed(names: _Names) -> list[str]:
    if isinstance(names, (str, os.PathLike)):
        return [os.fspath(names)]
    return [os.fspath(name) for name in names]


@dataclass(frozen=True)
class _Marker:
    """The arguments of the marker. Paths are relative to the test's file."""

    device: _Names = ()
    capture: _Names = ()
    faults: _Names = ()
    fail: _Names = ()
    seed: int = 0
    schedule: str = ""
    dry: bool = False
    check: bool = False
    allow_unused: bool = False
    timeout: float = 60

    @staticmethod
    def of(mark: pytest.Mark) -> _Marker:
        names = [field.name for field in fields(_Marker)]
        if mark.args or not set(mark.kwargs) <= set(names):
            pytest.fail(f"the cltape marker takes only the keywords {', '.join(names)}", pytrace=False)
        marker = _Marker(**mark.kwargs)
        if not (marker.device or marker.capture):
            pytest.fail("the cltape marker needs device=... or capture=...", pytrace=False)
        return marker


@dataclass(frozen=True)
class _Target:
    marker: _Marker
    name: str
    is_capture: bool

    def arguments(self, item: pytest.Item, record: bool) -> list[str]:
        """The subcommand of cltape, with its options."""
        marker, folder = self.marker, item.path.parent
        path = folder / self.name.replace("{test}", re.sub(r"[^\w.]+", "-", _own_name(item)).strip("-"))
        common = [f"--timeout={marker.timeout}"]
        if self.is_capture and record:
            path.parent.mkdir(parents=True, exist_ok=True)
            return ["record", f"--output={path}", *common]
        common += [f"--seed={marker.seed}", *(f"--fail={rule}" for rule in _listed(marker.fail))]
        common += [f"--faults={folder / file}" for file in _listed(marker.faults)]
        if self.is_capture:
            return ["replay", str(path), *common, *([] if marker.allow_unused else ["--require-all"])]
        device = f"--device={path if path.is_file() else self.name}"
        common += [f"--schedule={marker.schedule}"] if marker.schedule else []
        common += ["--dry"] if marker.dry else []
        common += ["--check"] if marker.check else []
        return ["mock", device, "--verbose", *common]


def _own_name(item: pytest.Item) -> str:
    """The test's name with its class and its parameters, of which the capture is left out."""
    return re.sub(r"[^[-]*\{test\}[^]-]*", "", item.nodeid.partition("::")[2])


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("cltape").addoption(
        "--cltape-record",
        action="store_true",
        help="record the capture of each test that has one, on the installed driver",
    )
    parser.addini("cltape", "the cltape command", default="cltape")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "cltape(device=..., capture=...): run on emulated OpenCL devices or on captures"
    )
    # Taken out, so that a pytest that the test itself starts is not mistaken for this one.
    if _TEST in os.environ:
        inner = _Inner(config, os.environ.pop(_TEST), Path(os.environ.pop(_REPORTS)))
        config.pluginmanager.register(inner, "cltape-inner")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    mark = metafunc.definition.get_closest_marker("cltape")
    if mark is None:
        return
    marker = _Marker.of(mark)
    targets = [_Target(marker, name, is_capture=False) for name in _listed(marker.device)]
    targets += [_Target(marker, name, is_capture=True) for name in _listed(marker.capture)]
    if _FIXTURE not in metafunc.fixturenames:
        metafunc.fixturenames.append(_FIXTURE)
    metafunc.parametrize(_FIXTURE, targets, indirect=True, ids=[Path(one.name).name for one in targets])


@pytest.fixture
def cltape_target(request: pytest.FixtureRequest) -> str:
    """The device or capture that the test is running on, as the marker gives it."""
    target: _Target = request.param
    return target.name


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
    target = getattr(getattr(item, "callspec", None), "params", {}).get(_FIXTURE)
    if not isinstance(target, _Target) or item.config.pluginmanager.has_plugin("cltape-inner"):
        return None
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    reports = _run_elsewhere(item, target)
    # Fixtures that earlier tests set up here end when they would have.
    ending = pytest.CallInfo.from_call(lambda: item.session._setupstate.teardown_exact(nextitem), "teardown")
    if ending.excinfo or reports[-1].when != "teardown":
        reports = [report for report in reports if report.when != "teardown"]
        reports.append(pytest.TestReport.from_item_and_call(item, ending))
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


def _run_elsewhere(item: pytest.Item, target: _Target) -> list[pytest.TestReport]:
    config = item.config
    arguments = target.arguments(item, config.getoption("cltape_record"))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "reports")
        file.touch()
        inner = [sys.executable, "-m", "pytest", os.path.relpath(item.path, config.invocation_params.dir)]
        command = [config.getini("cltape"), *arguments, "--", *inner]
        settings = {_TEST: item.nodeid, _REPORTS: str(file), "PYTEST_ADDOPTS": _inner_options(config, Path(folder))}
        try:
            ran = subprocess.run(
                command,
                cwd=config.invocation_params.dir,
                env={**os.environ, **settings},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                check=False,
            )
        except OSError as error:
            return [_failure(item, f"cannot run cltape: {error}; put it on PATH, or set the ini option `cltape`")]
        lines = file.read_text(encoding="utf-8").splitlines()
    reports = [config.hook.pytest_report_from_serializable(config=config, data=_loaded(line)) for line in lines]
    for report in reports:
        report.sections += [("cltape", ran.stderr)] if ran.stderr else []
    if ran.returncode in (0, 1) and reports and reports[-1].when == "teardown":
        if ran.returncode == 1 and target.marker.check and not any(report.failed for report in reports):
            return [_failure(item, f"cltape's checks have findings\n{ran.stderr}")]
        return reports
    if ran.returncode < 0:
        cause = f"the test crashed with {signal.Signals(-ran.returncode).name}"
    else:
        cause = _ENDINGS.get(ran.returncode, f"pytest ended with status {ran.returncode}\n{ran.stdout}")
    failure = _failure(item, f"{cause}\n{ran.stderr}")
    failure.sections += [(f"{report.when} failed", report.longreprtext) for report in reports if report.failed]
    return [failure]


def _inner_options(config: pytest.Config, scratch: Path) -> str:
    """The same configuration, but neither workers nor report files.

    They go by the environment, since a capture holds the command line.
    """
    options = [f"--rootdir={config.rootpath}", f"--import-mode={config.getoption('importmode')}"]
    options += ["-c", str(config.inipath)] if config.inipath else []
    options += [f"-p{plugin}" for plugin in config.getoption("plugins")]
    options += [f"--basetemp={scratch / 'tmp'}"]
    has = config.pluginmanager.has_plugin
    options += ["-o", f"cache_dir={scratch / 'cache'}"] if has("cacheprovider") else []
    options += ["--junitxml="] if has("junitxml") else []
    options += ["-n0"] if has("xdist") else []
    return f"{os.environ.get('PYTEST_ADDOPTS', '')} {shlex.join(options)}"


def _loaded(line: str) -> dict[str, Any]:
    """JSON has no tuples, and pytest wants them back."""
    data: dict[str, Any] = json.loads(line)
    data["location"] = tuple(data["location"])
    if isinstance(data["longrepr"], list):
        data["longrepr"] = tuple(data["longrepr"])
    return data


def _failure(item: pytest.Item, text: str) -> pytest.TestReport:
    return pytest.TestReport(item.nodeid, item.location, dict.fromkeys(item.keywords, 1), "failed", text, "call")


class _Inner:
    """Narrows a pytest down to one test, whose reports it writes out."""

    def __init__(self, config: pytest.Config, nodeid: str, reports: Path) -> None:
        self.config, self.nodeid, self.reports = config, nodeid, reports

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if item.nodeid == self.nodeid]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        data = self.config.hook.pytest_report_to_serializable(config=self.config, report=report)
        with self.reports.open("a", encoding="utf-8") as file:
            file.write(json.dumps(data, default=repr) + "\n")

"""Runs a test that has the `cltape` marker.

A process has only one OpenCL, so each such test runs in a pytest of its own under the `cltape`
command, and its reports are brought back.
"""

from __future__ import annotations

import hashlib
import inspect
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

from . import session

_Names = Union[str, "os.PathLike[str]", Sequence[Union[str, "os.PathLike[str]"]]]

# Set for the inner pytest: the test to run, what it runs on, and the file to append its reports to.
_TEST = "CLTAPE_PYTEST_TEST"
_TARGET = "CLTAPE_PYTEST_TARGET"
_REPORTS = "CLTAPE_PYTEST_REPORTS"

INNER = "cltape-inner"
_FIXTURE = "cltape_target"
# pyopencl gives these a value for each device that it sees as it collects.
_DEVICE_FIXTURES = {"ctx_factory", "ctx_getter"}
# The first test that has each capture, and whether a test needs more than its name for its own.
_OWNERS = pytest.StashKey[dict[str, pytest.Item]]()
_IS_AMBIGUOUS = pytest.StashKey[bool]()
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
    allow_empty: bool = False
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

    def targets(self) -> list[_Target]:
        devices = [_Target(self, name, is_capture=False) for name in _listed(self.device)]
        return devices + [_Target(self, name, is_capture=True) for name in _listed(self.capture)]


@dataclass(frozen=True)
class _Target:
    marker: _Marker
    name: str
    is_capture: bool

    def path(self, item: pytest.Item) -> Path:
        return item.path.parent / self.name.replace("{test}", _file_name(item))

    def arguments(self, item: pytest.Item) -> list[str]:
        """The subcommand of cltape, with its options."""
        marker, folder, path = self.marker, item.path.parent, self.path(item)
        common = [f"--timeout={marker.timeout}"]
        options = item.config.option
        if self.is_capture and options.cltape_record:
            path.parent.mkdir(parents=True, exist_ok=True)
            return ["record", f"--output={path}", *common]
        common += [f"--seed={marker.seed}", *(f"--fail={rule}" for rule in _listed(marker.fail))]
        common += [f"--faults={folder / file}" for file in _listed(marker.faults)]
        if self.is_capture:
            demands = ["--allow-empty"] if marker.allow_empty else [] if marker.allow_unused else ["--require-all"]
            return ["replay", str(path), *common, *(["--fallback"] if options.cltape_fallback else demands)]
        device = f"--device={path if path.is_file() else self.name}"
        common += [f"--schedule={marker.schedule}"] if marker.schedule else []
        common += ["--dry"] if marker.dry else []
        common += ["--check"] if marker.check else []
        return ["mock", device, "--verbose", *common]


def _file_name(item: pytest.Item) -> str:
    """What `{test}` stands for. A hash of the test's id sets it apart where another test has that name too."""
    own = re.sub(r"[^[-]*\{test\}[^]-]*", "", item.nodeid.partition("::")[2])
    name = re.sub(r"[^\w.]+", "-", own).strip("-")
    if item.stash.get(_IS_AMBIGUOUS, False) or len(name.encode()) > 200:
        return f"{name[:50]}-{hashlib.sha256(item.nodeid.encode()).hexdigest()[:8]}"
    return name


def _targets(item: pytest.Item) -> list[_Target]:
    """What a test runs on. A unittest method has no parameters, so it runs on each target in turn."""
    mark = item.get_closest_marker("cltape")
    own = getattr(getattr(item, "callspec", None), "params", {}).get(_FIXTURE)
    return [own] if isinstance(own, _Target) else _Marker.of(mark).targets() if mark else []


def pytest_itemcollected(item: pytest.Item) -> None:
    """Notes the tests whose captures would be one file. This sees them before `-k` leaves any out."""
    try:
        targets = _targets(item)
    except pytest.fail.Exception as error:
        raise pytest.UsageError(f"{item.nodeid}: {error}") from None
    callspec = getattr(item, "callspec", None)
    if callspec and _FIXTURE in callspec.params and any(mark.name == "cltape" for mark in callspec.marks):
        raise pytest.UsageError(f"{item.nodeid}: the test and its parameter both have a cltape marker; keep one")
    owners = item.config.stash.setdefault(_OWNERS, {})
    for path in [target.path(item) for target in targets if target.is_capture and "{test}" in target.name]:
        # Some file systems ignore case.
        first = owners.setdefault(os.path.normpath(path).casefold(), item)
        if first is not item and first.path == item.path:
            first.stash[_IS_AMBIGUOUS] = item.stash[_IS_AMBIGUOUS] = True
        elif first is not item:
            raise pytest.UsageError(
                f"{first.nodeid} and {item.nodeid} would share {path}; give each file its own folder of captures"
            )


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(collector: pytest.Module | pytest.Class, name: str, obj: object) -> pytest.Item | None:
    """Keeps pyopencl from looking for devices outside cltape. The one item stands for all that it finds there."""
    if collector.config.pluginmanager.has_plugin(INNER) or not inspect.isfunction(obj):
        return None
    marks = [*getattr(obj, "pytestmark", []), *collector.iter_markers()]
    is_marked = collector.istestfunction(obj, name) and any(mark.name == "cltape" for mark in marks)
    if is_marked and _DEVICE_FIXTURES & set(inspect.signature(obj).parameters):
        return pytest.Function.from_parent(collector, name=name)
    return None


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    mark = metafunc.definition.get_closest_marker("cltape")
    if mark is None:
        return
    targets = _Marker.of(mark).targets()
    if _FIXTURE not in metafunc.fixturenames:
        metafunc.fixturenames.append(_FIXTURE)
    metafunc.parametrize(_FIXTURE, targets, indirect=True, ids=[Path(one.name).name for one in targets])


@pytest.fixture
def cltape_target(request: pytest.FixtureRequest) -> str:
    """The device or capture that the test is running on, as the marker gives it."""
    inner: Inner | None = request.config.pluginmanager.getplugin(INNER)
    if inner is None:
        pytest.fail("cltape_target needs the cltape marker", pytrace=False)
    return inner.target


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
    targets = _targets(item)
    if not targets or item.config.pluginmanager.has_plugin(INNER):
        return None
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    reports = _worst([run for target in targets for run in _run_elsewhere(item, target)])
    # Fixtures that earlier tests set up here end when they would have.
    ending = pytest.CallInfo.from_call(lambda: item.session._setupstate.teardown_exact(nextitem), "teardown")
    if ending.excinfo or reports[-1].when != "teardown":
        reports = [report for report in reports if report.when != "teardown"]
        reports.append(pytest.TestReport.from_item_and_call(item, ending))
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


def _worst(runs: list[list[pytest.TestReport]]) -> list[pytest.TestReport]:
    """Of the runs that one item stands for: the first that failed, or else the first that was not skipped."""
    return min(runs, key=lambda run: (not any(one.failed for one in run), any(one.skipped for one in run)))


def _run_elsewhere(item: pytest.Item, target: _Target) -> list[list[pytest.TestReport]]:
    """The reports of each test that the inner pytest found for this item."""
    config = item.config
    arguments = target.arguments(item)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "reports")
        file.touch()
        inner = [sys.executable, "-m", "pytest", os.path.relpath(item.path, config.invocation_params.dir)]
        command = [config.getini("cltape"), *arguments, "--", *inner]
        settings = {_TEST: item.nodeid, _TARGET: target.name, _REPORTS: str(file)}
        settings["PYTEST_ADDOPTS"] = _inner_options(config, Path(folder))
        test = f"{inner[-1]}::{item.nodeid.partition('::')[2]}"
        settings[session.RECORD_AGAIN] = shlex.join(["pytest", "--cltape-record", test])
        try:
            ran = subprocess.run(
                command,
                cwd=config.invocation_params.dir,
                env={**session.outer_environment(), **settings},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                check=False,
            )
        except OSError as error:
            return [[_failure(item, f"cannot run cltape: {error}; put it on PATH, or set the ini option `cltape`")]]
        lines = file.read_text(encoding="utf-8").splitlines()
    reports = [config.hook.pytest_report_from_serializable(config=config, data=_loaded(line)) for line in lines]
    runs: dict[str, list[pytest.TestReport]] = {}
    for report in reports:
        runs.setdefault(report.nodeid, []).append(report)
        report.sections += [("cltape", f"{report.nodeid} on {target.name}\n{ran.stderr}")]
        report.nodeid, report.location = item.nodeid, item.location
    if ran.returncode in (0, 1) and reports and reports[-1].when == "teardown":
        if ran.returncode == 1 and target.marker.check and not any(report.failed for report in reports):
            return [[_failure(item, f"cltape's checks have findings\n{ran.stderr}")]]
        return list(runs.values())
    if ran.returncode < 0:
        cause = f"the test crashed with {signal.Signals(-ran.returncode).name}"
    else:
        cause = _ENDINGS.get(ran.returncode, f"{ran.stdout}\npytest ended with status {ran.returncode}")
    failure = _failure(item, f"{cause} on {target.name}\n{ran.stderr}")
    failure.sections += [(f"{report.when} failed", report.longreprtext) for report in reports if report.failed]
    return [[failure]]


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


@dataclass(eq=False)
class Inner:
    """Narrows a pytest down to one test, whose reports it writes out."""

    config: pytest.Config
    nodeid: str
    target: str
    reports: Path

    @staticmethod
    def of_environment(config: pytest.Config) -> Inner | None:
        if _TEST not in os.environ:
            return None
        # Taken out, so that a pytest that the test itself starts is not mistaken for this one.
        return Inner(config, os.environ.pop(_TEST), os.environ.pop(_TARGET), Path(os.environ.pop(_REPORTS)))

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        named = [item for item in items if self.nodeid in (item.nodeid, item.nodeid.partition("[")[0])]
        items[:] = [item for item in named if any(target.name == self.target for target in _targets(item))]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        data = self.config.hook.pytest_report_to_serializable(config=self.config, report=report)
        with self.reports.open("a", encoding="utf-8") as file:
            file.write(json.dumps(data, default=repr) + "\n")

"""Runs a whole suite, with no markers, under one `cltape` command.

pytest replaces itself with that command before it collects anything, so that imports, pyopencl's
`ctx_factory` and the workers of xdist all see the device.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

# Set under the command: the variables that it is about to change, as they were.
_OUTER = "CLTAPE_PYTEST_OUTER"
_CHANGED = ("OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OCL_ICD_PLATFORM_SORT", "LD_LIBRARY_PATH")
# The library adds each divergence to this file.
_FAILURES = "CLTAPE_FAILURES"
# The command that a divergence suggests.
RECORD_AGAIN = "CLTAPE_RECORD_AGAIN"

_CAPTURE = "pytest.cltape"


def is_active() -> bool:
    return _OUTER in os.environ


def outer_environment() -> dict[str, str]:
    """The environment for a `cltape` command that must find the machine's own drivers."""
    variables = {**os.environ, **json.loads(os.environ.get(_OUTER, "{}")), _OUTER: None}
    return {name: value for name, value in variables.items() if value is not None}


def enter(config: pytest.Config, options: argparse.Namespace) -> None:
    """Does not return if the options ask for a device or a capture, unless this process is on it."""
    if options.cltape_refresh and not options.cltape_capture:
        raise pytest.UsageError("--cltape-refresh needs --cltape-capture DIR; for markers, use --cltape-record")
    if is_active() or not (options.cltape_device or options.cltape_capture):
        return
    if "CLTAPE_PYTEST_TEST" in os.environ:
        return  # This process runs one marked test, and the marker says on what.
    cltape = shutil.which(config.getini("cltape"))
    if cltape is None:
        raise pytest.UsageError("cannot find cltape; put it on PATH, or set the ini option `cltape`")
    words = [os.fspath(word) for word in config.invocation_params.args]
    command = [cltape, *_arguments(options), "--", *_pytest(), *words]
    variables = {**os.environ, _OUTER: json.dumps({name: os.environ.get(name) for name in _CHANGED})}
    if options.cltape_capture:
        variables[RECORD_AGAIN] = shlex.join(["pytest", *(word for word in words if word != "--cltape-fallback"), "--cltape-record"])
    if capturing := config.pluginmanager.getplugin("capturemanager"):
        capturing.stop_global_capturing()
    sys.stdout.flush()
    os.execve(cltape, command, variables)


def _pytest() -> list[str]:
    """As it was started, since only `python -m pytest` puts the working folder on the import path."""
    program = Path(sys.argv[0])
    return [sys.executable, *([str(program)] if program.name in ("pytest", "py.test") else ["-m", "pytest"])]


def _is_selection(options: argparse.Namespace) -> bool:
    """Whether the run may leave some tests of the suite out."""
    narrowing = ("keyword", "markexpr", "deselect", "ignore", "ignore_glob", "lf", "stepwise", "collectonly")
    paths = getattr(options, "file_or_dir", None) or []
    return any(getattr(options, name, None) for name in narrowing) or not all(map(os.path.isdir, paths))


def _arguments(options: argparse.Namespace) -> list[str]:
    """The subcommand of cltape, with its options."""
    device = [f"--device={options.cltape_device}"] if options.cltape_device else []
    if not options.cltape_capture:
        if options.cltape_record or options.cltape_fallback:
            raise pytest.UsageError("--cltape-record and --cltape-fallback need --cltape-capture DIR")
        return ["mock", *device]
    capture = Path(options.cltape_capture, _CAPTURE)
    if options.cltape_record:
        capture.parent.mkdir(parents=True, exist_ok=True)
        # The tests that are left out keep their recordings.
        append = ["--append"] if _is_selection(options) else []
        return ["record", "--steady", f"--output={capture}", *append, *device]
    if device:
        raise pytest.UsageError("give --cltape-device or --cltape-capture; only --cltape-record takes both")
    if options.cltape_refresh:
        return ["refresh", str(capture)]
    if not capture.exists():
        raise pytest.UsageError(f"there is no {capture}; add --cltape-record on a machine with the device")
    fallback = ["--fallback"] if options.cltape_fallback else []
    return ["replay", str(capture), *fallback, *(["--allow-empty"] if _is_selection(options) else [])]


class Failures:
    """Fails the test in which a replay diverged, even if the test hid the error or expected one."""

    def __init__(self) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="cltape-pytest-")
        self.count = 0

    def pytest_unconfigure(self) -> None:
        self.folder.cleanup()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        # With each new file, the library explains a divergence in full again.
        self.count += 1
        os.environ[_FAILURES] = str(self._file())
        self._file().touch()

    def _file(self) -> Path:
        return Path(self.folder.name, str(self.count))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if not self._file().exists() or not (causes := self._file().read_text("utf-8", "replace")):
            return
        self._file().write_bytes(b"")
        if report.failed:
            report.sections.append(("the test's own error", report.longreprtext))
        report.outcome, report.longrepr = "failed", f"cltape: {causes}"
        vars(report).pop("wasxfail", None)

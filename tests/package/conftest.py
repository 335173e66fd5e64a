import gc
import os
import subprocess
import sys

import pytest

# SciPy reads this as it is imported.
os.environ["SCIPY_ARRAY_API"] = "1"

import jitweld as jw

SKIPPED = 77  # the exit status that CTest shows as a skip


def pytest_sessionstart(session):
    if os.environ.get("JITWELD_DEVICE", "cpu") != "cpu" and len(jw.devices()) == 1:
        pytest.exit("skipped: there is no GPU", returncode=SKIPPED)


def pytest_sessionfinish(session, exitstatus):
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if exitstatus == pytest.ExitCode.OK and "skipped" in outcomes and "passed" not in outcomes:
        session.exitstatus = SKIPPED


@pytest.fixture(autouse=True)
def no_error_is_left_behind():
    yield
    jw.sync()


@pytest.fixture
def counted():
    """Gives how much a counter has grown since the test began."""
    gc.collect()
    names = "launches", "programs", "live_bytes", "live_handles", "uploaded_bytes"
    before = {name: jw.counter(name) for name in names}
    return lambda name: jw.counter(name) - before[name]


@pytest.fixture
def run_python():
    def run(*arguments, **settings):
        command = [sys.executable, "-B", *map(str, arguments)]
        done = subprocess.run(command, env=os.environ | settings, text=True, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run

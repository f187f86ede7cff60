import os
import shutil
import signal
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support import servers
from support.processes import Process
from support.shared import SHARED
from support.sshd import Sshd

from aep_tui import private

# A shell ignores SIGINT in a background job, and so would each program that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=120,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

_PRIVATE = [
    *("AEP_TOKEN", "AEP_LOG_DIR", "AEP_TUI_CONFIG", "CLAUDE_CONFIG_DIR", "CODEX_HOME"),
    *("NO_COLOR", "TMUX", "COLORTERM", "VTE_VERSION", "CLAUDE_PID", "GEMINI_CLI_HOME"),
    *("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"),
]
_REAL_ENVIRONMENT = dict(os.environ)
_NO_DATA = "other people's test data is not here (see AEP_TUI_SHARED)"


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    """The whole suite mostly waits, so four processes share it, unless `-n` says otherwise."""
    is_whole = config.args_source is config.ArgsSource.TESTPATHS
    if (
        is_whole
        and not hasattr(config, "workerinput")
        and config.getoption("numprocesses", None) is None
    ):
        config.option.numprocesses, config.option.dist = 4, "worksteal"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI, only the lack of other people's data excuses a test."""
    report = yield
    if report.skipped and os.environ.get("CI") and _NO_DATA not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"CI allows no skip: {report.longrepr}"
    return report


pytest_make_collect_report = pytest_runtest_makereport  # a whole module can skip, too


@pytest.fixture
def project(home):
    """Where Claude Code's transcripts go."""
    (folder := home / ".claude/projects/p").mkdir(parents=True)
    return folder


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A scratch home and working folder, and a short runtime folder for sockets."""
    for name in _PRIVATE:
        monkeypatch.delenv(name, raising=False)
    runtime = tempfile.mkdtemp(prefix="aep-", dir="/tmp")
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_RUNTIME_DIR", runtime)
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.chdir(tmp_path)
    time.tzset()
    yield tmp_path / "home"
    shutil.rmtree(runtime)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_RUNTIME_DIR", runtime)
    for folder in private.runtime_folders(make=False):
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def spawn(home):
    started = []
    yield lambda: started.append(Process(home)) or started[-1]
    for process in started:
        process.kill()


@pytest.fixture
def sockets():
    return Path(os.environ["XDG_RUNTIME_DIR"])


@pytest.fixture(scope="session")
def real_environment():
    """For pip and npm, which need their own settings."""
    return _REAL_ENVIRONMENT


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip(_NO_DATA)
    return SHARED


@pytest.fixture
def start_relay(real_environment):
    """Starts the protocol's reference relay."""
    _require("node")
    _require("npm")
    with servers.Group() as group:
        yield lambda **options: group.add(servers.Relay(real_environment, **options))


@pytest.fixture
def relay(start_relay):
    return start_relay()


@pytest.fixture
def nats_server(tmp_path, request):
    """Its parameter, if it has one, is the token that it demands."""
    program, token = _require("nats-server"), getattr(request, "param", None)
    with servers.Group() as group:
        yield group.add(servers.Nats(program, tmp_path / "jetstream", token))


@pytest.fixture
def sshd(monkeypatch):
    """A real one on loopback. The `ssh` on the PATH knows only its scratch keys and config."""
    with servers.Group() as group:
        server = group.add(Sshd(_require("sshd"), _require("ssh")))
        monkeypatch.setenv("PATH", server.path)
        yield server


@pytest.fixture
def require():
    return _require


def _require(program):
    path = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")
    if path is None:
        pytest.skip(f"{program} is not installed")
    return path

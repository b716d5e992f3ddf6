import ctypes
import gc
import os
import signal
import sys

import pytest
from hypothesis import settings
from joblib import cpu_count

import mien
from tests.browser import Tab, chromium, film
from tests.faces import scene
from tests.javascript import keyed_server, other_site
from tests.labelled import write_flawed_stills, write_onsets
from tests.processes import RedisServer, Server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

# A shell ignores Ctrl-C in what it runs in the background, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# A worker lowers the priority of its videos, which beside other tests would then get a tenth of a core.
# At the lowest priority there is none lower.
os.nice(19)

if sys.platform == "linux":
    # Run by root, Chromium would raise its priority again, and starve every other test's servers.
    _PR_CAPBSET_DROP, _CAP_SYS_NICE = 24, 23
    ctypes.CDLL(None).prctl(_PR_CAPBSET_DROP, ctypes.c_ulong(_CAP_SYS_NICE))
    # Elsewhere the system's own libraries do not survive a fork.
    Server.is_forked = True

_LONG_FILES = (
    *("chart", "cluster", "docs_page", "isolation", "javascript", "jobs", "limits", "pace", "page"),
    *("scripts_run", "topology", "train", "watch_command", "webhooks"),
)
"""They start first, so that no worker is left to finish one alone."""


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Two more than the cores, since tests spend a quarter of their time waiting for timeouts and cameras."""
    return cpu_count() + 2


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is imported stays. Searching it for garbage takes seconds, and would stall tests that race."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.path.name.removeprefix("test_").startswith(_LONG_FILES))


@pytest.fixture(scope="session")
def analyzer():
    return mien.Analyzer()


@pytest.fixture(scope="session")
def server():
    """One worker with default settings, and sessions in its own memory."""
    with Server() as running:
        yield running


@pytest.fixture(scope="module")
def redis_server():
    """Empty for each file: usage, jobs and webhooks outlive the servers that wrote them."""
    with RedisServer() as running:
        yield running


@pytest.fixture(scope="session")
def workers_redis():
    with RedisServer() as running:
        yield running


@pytest.fixture(scope="session")
def workers(workers_redis):
    """Two servers that share one Redis. Other files have used them, so their totals are unknown."""
    with Server(redis_url=workers_redis.url) as first, Server(redis_url=workers_redis.url) as second:
        yield first, second


@pytest.fixture(params=["memory", "redis"])
def any_server(request):
    return (
        request.getfixturevalue("server")
        if request.param == "memory"
        else request.getfixturevalue("workers")[0]
    )


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    with keyed_server(tmp_path_factory.mktemp("keyed")) as running:
        yield running


@pytest.fixture(scope="module")
def elsewhere(tmp_path_factory):
    with other_site(tmp_path_factory.mktemp("site")) as url:
        yield url


@pytest.fixture(scope="session")
def stills(tmp_path_factory):
    return write_flawed_stills(tmp_path_factory.mktemp("stills"))


@pytest.fixture(scope="session")
def onsets(tmp_path_factory):
    return write_onsets(tmp_path_factory.mktemp("onsets"))


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    path = tmp_path_factory.mktemp("camera") / "camera.mjpeg"
    film(path, [scene()])
    return path


@pytest.fixture(scope="module")
def browser(camera):
    with chromium(camera) as running:
        yield running


@pytest.fixture(scope="module")
def window(browser):
    """Tabs of one small window cost least. Reduced motion leaves videos paused where the tests put them."""
    context = browser.new_context(viewport={"width": 480, "height": 640}, reduced_motion="reduce")
    context.new_page()
    return context


@pytest.fixture
def visit(window, camera):
    tabs = []

    def open_tab(url, film_of=None, viewport=None):
        window.clear_permissions()
        if film_of:
            film(camera, film_of)
            window.grant_permissions(["camera"])
        tabs.append(Tab(page := window.new_page()))
        if viewport:
            page.set_viewport_size(viewport)
        page.goto(url)
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.page.close()
        assert tab.crashes == []

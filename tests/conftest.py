import pytest
from hypothesis import settings

import mien
from tests.browser import Tab, chromium, film
from tests.faces import scene
from tests.processes import RedisServer, Server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def analyzer():
    return mien.Analyzer()


@pytest.fixture(scope="session")
def server():
    """One worker with default settings, and sessions in its own memory."""
    with Server() as running:
        yield running


@pytest.fixture(scope="session")
def redis_server():
    with RedisServer() as running:
        yield running


@pytest.fixture(scope="session")
def workers(redis_server):
    """Two servers that share one Redis."""
    with Server(redis_url=redis_server.url) as first, Server(redis_url=redis_server.url) as second:
        yield first, second


@pytest.fixture(params=["memory", "redis"])
def any_server(request):
    return (
        request.getfixturevalue("server")
        if request.param == "memory"
        else request.getfixturevalue("workers")[0]
    )


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    path = tmp_path_factory.mktemp("camera") / "camera.mjpeg"
    film(path, [scene()])
    return path


@pytest.fixture(scope="module")
def browser(camera):
    with chromium(camera) as running:
        yield running


@pytest.fixture
def visit(browser, camera):
    tabs = []

    def open_tab(url, film_of=None, **options):
        if film_of:
            film(camera, film_of)
        # Reduced motion leaves videos paused, so that the tests decide where the player is.
        page = browser.new_page(permissions=["camera"] if film_of else [], reduced_motion="reduce", **options)
        tabs.append(Tab(page))
        page.goto(url)
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.page.close()
        assert tab.crashes == []

"""Keys, session tokens, hosts, origins and the root path; and what never reaches a log."""

import base64
import re

import httpx
import pytest

from tests.faces import CALM, jpeg
from tests.processes import Server, exchange
from tests.test_sessions_api import closing, refusal

KEY, OTHER_KEY, SITE = "first-secret-key", "second-secret-key", "https://app.example"
UNAUTHORIZED, FORBIDDEN = (401, "unauthorized"), (403, "forbidden")
PUBLIC = ["/healthz", "/readyz", "/", "/docs", "/openapi.json", "/static/base.css"]


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


@pytest.fixture(scope="module")
def keyed():
    with Server(api_keys=f"{KEY}, {OTHER_KEY}", log_level="debug", root_path="/mien/") as running:
        yield running


@pytest.fixture(scope="module")
def keyless():
    with Server(allowed_hosts="Mien.Example:8000", allowed_origins=f"{SITE}:443/") as running:
        yield running


@pytest.fixture
def session(keyed):
    created = keyed.http.post("/v1/sessions", headers=bearer(KEY)).json()
    return created["id"], created["token"]


def routes(server, session):
    """Every described route that is not a health check."""
    return [
        (method.upper(), path.format(id=session, name="default"))
        for path, methods in server.http.get("/openapi.json").json()["paths"].items()
        for method in methods
        if path not in PUBLIC
    ]


@pytest.mark.parametrize("prefix", ["", "/mien"], ids=["stripped", "kept"])
def test_with_keys_only_health_the_docs_and_the_page_are_open(keyed, session, prefix):
    assert {keyed.http.get(prefix + path).status_code for path in PUBLIC} == {200}
    for method, path in routes(keyed, session[0]):
        for headers in ({}, bearer(KEY[:-1]), bearer(session[0]), {"Authorization": f"Basic {KEY}"}):
            response = keyed.http.request(method, prefix + path, headers=headers, params={"key": KEY})
            assert refusal(response) == UNAUTHORIZED
            assert response.headers["www-authenticate"] == "Bearer"
    for key in (KEY, OTHER_KEY):
        assert keyed.http.get(f"{prefix}/metrics", headers=bearer(key) | {"Host": "any.example"}).is_success


def test_a_token_allows_its_own_session_but_not_its_deletion(keyed, session):
    id, token = session
    allowed = {}
    for method, path in routes(keyed, id):
        response = keyed.http.request(method, path, headers=bearer(token), content=jpeg(CALM))
        if response.status_code != 401:
            allowed[f"{method} {path.removeprefix(f'/v1/sessions/{id}')}"] = response.status_code
    assert allowed == {
        "POST /frames": 200,
        "GET /frames": 409,
        "GET /events": 200,
        "POST /finish": 200,
        "GET ": 200,
        "DELETE ": 403,
        "POST /baseline": 200,
        "DELETE /baseline": 204,
    }
    other = keyed.http.post("/v1/sessions", headers=bearer(KEY)).json()["id"]
    assert refusal(keyed.http.get(f"/v1/sessions/{other}", headers=bearer(token))) == UNAUTHORIZED
    assert keyed.http.delete(f"/v1/sessions/{id}", headers=bearer(OTHER_KEY)).status_code == 204


def test_a_stream_takes_a_token_as_a_subprotocol_from_any_site(keyed, session):
    id, token = session
    for credentials in ({"subprotocols": [token], "origin": SITE}, {"additional_headers": bearer(KEY)}):
        with keyed.stream(id, **credentials) as stream:
            assert exchange(stream, jpeg(CALM))["faces"]
    for credentials in ({}, {"subprotocols": [id]}, {"query": f"?token={token}"}):
        with keyed.stream(id, **credentials) as stream:
            assert closing(stream) == ("unauthorized", 4401)


def test_with_keys_any_sites_page_may_ask_and_read_the_answer(keyed, session):
    route = f"/v1/sessions/{session[0]}/frames"
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    preflight = keyed.http.options(route, headers={"Origin": SITE} | asking)
    assert preflight.is_success and preflight.headers["access-control-allow-headers"] == "authorization"
    assert keyed.http.post(route, headers={"Origin": SITE}).headers["access-control-allow-origin"] == "*"


def test_a_caller_without_a_key_is_refused_before_its_body_is_read(keyed):
    with keyed.begin_post("/v1/videos", "Content-Length: 1000000", "Expect: 100-continue") as connection:
        assert connection.recv(12) == b"HTTP/1.1 401"


@pytest.mark.parametrize(
    ("headers", "is_allowed"),
    [
        ({"Host": "localhost:1234"}, True),
        ({"Host": "[::1]:8000"}, True),
        ({"Host": "mien.example"}, True),
        ({"Host": "mien.example", "Origin": "https://mien.example"}, True),
        ({"Origin": SITE}, True),
        ({"Host": "other.example"}, False),
        ({"Host": "localhost.other.example"}, False),
        ({"Host": "other.example", "X-Forwarded-Host": "localhost"}, False),
        ({"Host": "other.example", "Origin": "http://other.example"}, False),
        ({"Host": "["}, False),
        ({"Origin": "null"}, False),
        ({"Origin": "http://127.0.0.1:1"}, False),
        ({"Origin": f"{SITE}.other.example"}, False),
    ],
    ids=str,
)
def test_without_keys_only_known_hosts_and_sites_get_past_the_health_checks(keyless, headers, is_allowed):
    assert keyless.http.get("/readyz", headers=headers).is_success
    for path in ("/v1/models", "/metrics", "/", "/docs"):
        response = keyless.http.get(path, headers=headers)
        assert response.is_success if is_allowed else refusal(response) == FORBIDDEN


def test_without_keys_only_a_listed_site_may_stream_or_read_answers(keyless, server):
    session = keyless.session()
    assert (
        keyless.http.get("/v1/models", headers={"Origin": SITE}).headers["access-control-allow-origin"]
        == SITE
    )
    with keyless.stream(session, origin=SITE) as stream:
        assert exchange(stream, jpeg(CALM))["faces"]
    with server.stream(server.session(), origin=SITE) as stream:
        assert closing(stream) == ("forbidden", 4403)


@pytest.mark.parametrize("prefix", ["", "/mien"], ids=["stripped", "kept"])
def test_the_docs_and_the_page_load_everything_from_under_the_root_path(keyed, prefix):
    assert keyed.http.get(f"{prefix}/openapi.json").json()["servers"] == [{"url": "/mien"}]
    for page in ("/", "/docs"):
        links = re.findall(r'<(?:script|link)[^>]*(?:src|href)="([^"]+)"', keyed.http.get(prefix + page).text)
        assert links
        for link in (
            httpx.URL(f"{keyed.url}/mien{page}").join(link) for link in links if "data:" not in link
        ):
            assert str(link).startswith(f"{keyed.url}/mien/")
            assert keyed.http.get(prefix + link.path.removeprefix("/mien")).is_success


def test_the_root_path_without_its_slash_leads_to_the_page(keyed):
    assert keyed.http.get("/mien", follow_redirects=True).url.path == "/mien/"


def test_no_key_token_id_or_image_reaches_a_log_a_metric_or_an_error(keyed, session):
    id, token = session
    text, route = base64.b64encode(jpeg(CALM)).decode(), f"/v1/sessions/{id}/frames"
    replies = [
        keyed.http.post(route, headers=bearer(token), **body).text
        for body in (
            {"json": {"image": text}},
            {"json": {"image": text[:4000]}},
            {"json": {"image": [text], "seq": text}},
            {"content": f'{{"image": "{text}'},
            {"data": {"image": text}, "files": {"a": b"", "b": b""}},
            {"params": {"seq": token}},
        )
    ]
    replies += [
        keyed.http.get(f"/{token}?key={KEY}", headers=bearer(secret)).text for secret in (KEY, f"{KEY}x")
    ]
    with keyed.stream(id, subprotocols=[token]) as stream:
        replies += [str(exchange(stream, message)) for message in (jpeg(CALM), text, f'{{"seq": "{text}"}}')]
    seen = "".join([*replies, keyed.http.get("/metrics", headers=bearer(KEY)).text, keyed.log()])
    assert '"route": "/v1/sessions/{id}/frames", "status": 200' in keyed.log()
    assert [secret for secret in (KEY, token, id, text[:16], "JFIF") if secret in seen] == []

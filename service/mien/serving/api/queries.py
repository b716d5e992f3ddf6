"""Refuses query parameters that a route does not take. FastAPI would ignore them."""

from starlette.requests import HTTPConnection

from mien.core.options import explain
from mien.errors import InvalidRequestError


def check_query(connection: HTTPConnection, *known: str) -> None:
    if unknown := [name for name in connection.query_params if name not in known]:
        raise InvalidRequestError(explain({"type": "extra_forbidden", "loc": [name]} for name in unknown))

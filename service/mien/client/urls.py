"""URLs that may hold secrets: how they are checked, and how much of them is ever shown."""

import re
from collections.abc import Sequence
from urllib.parse import SplitResult, urlsplit

from mien.errors import InvalidRequestError

_SECRET_IN_PATH = re.compile(r"[=;&].*|(?<=/)[^/]*:.*")
"""Some recorders take /user=admin&password=…, with no question mark."""
_PICKS_A_CAMERA = re.compile(r"(channel|subtype|camera|stream|monitor)=\d{1,3}", re.IGNORECASE)
_AT_IN_QUERY = re.compile(r"[^@]*\?[^@]*=.*")


def checked_url(text: str, what: str, schemes: Sequence[str]) -> SplitResult:
    """A refusal names the URL as `what` and quotes none of it: its password may be anywhere."""
    try:
        url = urlsplit(text)
        after_host = text.partition(url.netloc)[2]
        # A later @ means that a / ? or # in the password has cut the host short.
        is_clear = (
            url.hostname and url.port != 0 and ("@" not in after_host or _AT_IN_QUERY.match(after_host))
        )
    except ValueError:
        is_clear = False
    if not text.lower().startswith(tuple(f"{scheme}://" for scheme in schemes)):
        raise InvalidRequestError(f"{what} must begin with {' or '.join(f'{each}://' for each in schemes)}.")
    if not is_clear or not text.isprintable():
        raise InvalidRequestError(
            f"{what} is not a valid URL. Check its host and port, and percent-encode its password: "
            "write / as %2F, ? as %3F, # as %23 and @ as %40."
        )
    return url


def origin_of(url: SplitResult) -> str:
    """All that is shown of a webhook's URL, whose path is often its secret."""
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}"


def without_secrets(url: SplitResult) -> str:
    """Enough of a camera's URL to tell it from the others."""
    query = "&".join(part for part in url.query.split("&") if _PICKS_A_CAMERA.fullmatch(part))
    return origin_of(url) + _SECRET_IN_PATH.sub("", url.path) + (f"?{query}" if query else "")

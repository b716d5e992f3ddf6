"""Which certificates of cameras are trusted, and why one is not."""

import atexit
import functools
import os
import re
import socket
import ssl
import tempfile
from contextlib import suppress
from pathlib import Path

from httpx import URL

from mien.errors import InvalidRequestError

VARIABLE = "MIEN_CAMERA_CA_FILE"

_PEM = re.compile(r"-----BEGIN CERTIFICATE-----[\w\s+/=]+-----END CERTIFICATE-----", re.ASCII)
_PORTS = {"https": 443, "rtsps": 322}
_OTHER_NAME = "the camera's certificate is for another name than the one in its URL"
_OUT_OF_DATE = "the camera's certificate has expired or is not yet valid; check its clock, or renew it"
_REASONS = {9: _OUT_OF_DATE, 10: _OUT_OF_DATE, 62: _OTHER_NAME, 64: _OTHER_NAME}
"""By OpenSSL's codes. The last two are for a host name and for an IP address."""
_UNTRUSTED = f"the camera's certificate is not trusted; if it signs its own, name that file in {VARIABLE}"


def trusted_file() -> str | None:
    """A PEM file of the system's authorities and the cameras' own. None leaves the choice to FFmpeg."""
    system, own = ssl.get_default_verify_paths().cafile, os.environ.get(VARIABLE)
    return _joined(system, own) if own else system


def why_tls_fails(address: str, timeout_s: float) -> str | None:
    """FFmpeg reports every such failure alike, so this shakes hands once more. None if that goes well."""
    url, context = URL(address), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if url.scheme not in _PORTS:
        return None
    try:
        if authorities := trusted_file():
            context.load_verify_locations(authorities)
        with socket.create_connection((url.host, url.port or _PORTS[url.scheme]), timeout_s) as connection:
            context.wrap_socket(connection, server_hostname=url.host).close()
    except ssl.SSLCertVerificationError as error:
        return _REASONS.get(error.verify_code, _UNTRUSTED)
    except OSError:
        return f"TLS failed; the camera may not speak {url.scheme} on that port"
    return None


@functools.cache
def _joined(system: str | None, own: str) -> str:
    """FFmpeg takes one file. It lasts as long as the process, since each reconnection reads it."""
    certificates = _read_certificates(own)
    descriptor, name = tempfile.mkstemp(".pem", "mien-cameras-")
    atexit.register(Path(name).unlink, missing_ok=True)
    with os.fdopen(descriptor, "wb") as file:
        file.write(certificates.encode() + b"\n" + (Path(system).read_bytes() if system else b""))
    return name


def _read_certificates(path: str) -> str:
    """As PEM, from a file of PEM or DER: cameras and browsers export both."""
    try:
        data = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise InvalidRequestError(f"{VARIABLE} names {path}: {error.strerror}.") from None
    pem = "\n".join(_PEM.findall(data.decode("latin-1"))) or ssl.DER_cert_to_PEM_cert(data)
    with suppress(ssl.SSLError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
        return pem
    raise InvalidRequestError(f"{VARIABLE} names {path}, which holds no certificate in PEM or DER form.")

"""The server's settings, read from MIEN_* environment variables."""

import difflib
import os
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import parse_qsl, urlencode, urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    DirectoryPath,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from redis import RedisError
from redis.asyncio import ConnectionPool, SSLConnection

from mien.core.options import MAX_FACES
from mien.errors import MienError
from mien.media.images import HIGHEST_PIXEL_LIMIT, MAX_PIXELS
from mien.serving.tenants import DEFAULT_TENANT, Key, Tenant, read_tenants

MIB = 2**20


class SettingsError(MienError):
    pass


def _split(text: object) -> object:
    if not isinstance(text, str):
        return text
    if not (items := [item.strip() for item in text.split(",") if item.strip()]):
        raise ValueError("give at least one, or leave the variable unset")
    return items


def _redis_url(url: SecretStr) -> SecretStr:
    # Libraries' messages are left out: they can quote part of a password.
    try:
        if "@" in "".join(urlsplit(url.get_secret_value())[2:]):
            raise ValueError
        connection = ConnectionPool.from_url(url.get_secret_value()).make_connection()  # type: ignore[no-untyped-call]
        if isinstance(connection, SSLConnection):
            connection.ssl_context.get()
    except ValueError:
        raise ValueError(
            "give redis://[user:password@]host[:port][/db], or rediss:// for TLS; percent-encode the password"
        ) from None
    except TypeError, RedisError:
        raise ValueError("an option after the ? is not one that redis-py takes") from None
    except OSError:
        raise ValueError("a certificate or key that it names cannot be read") from None
    # A URL that other programs share may say how they like their replies, which would override our own way.
    address, _, query = url.get_secret_value().partition("?")
    options = urlencode(
        [each for each in parse_qsl(query) if each[0] not in ("decode_responses", "protocol")]
    )
    return SecretStr(f"{address}?{options}" if options else address)


def _storage_url(url: str) -> str:
    parts = urlsplit(url)
    is_folder = url.startswith("file:") and not parts.netloc and parts.path.startswith("/")
    if not (is_folder or (parts.scheme == "s3" and parts.hostname and "@" not in parts.netloc)):
        raise ValueError("give file:///folder or s3://bucket[/prefix]")
    return url


def _origin(origin: str) -> str:
    parts = urlsplit(origin.lower())
    if not (parts.scheme and parts.netloc) or parts.path.strip("/") or "*" in origin:
        raise ValueError("give each origin as scheme://host[:port]")
    # Browsers leave out the scheme's own port.
    return f"{parts.scheme}://{parts.netloc}".removesuffix(":443" if parts.scheme == "https" else ":80")


def _host(host: str) -> str:
    if "/" in host or "*" in host or not (name := urlsplit(f"//{host}").hostname):
        raise ValueError("give each host as a name or an address")
    return name


_CommaSeparated = BeforeValidator(_split)
_RootPath = Annotated[
    str, StringConstraints(pattern=r"^(/[\w.~-]+)*/?$"), AfterValidator(lambda path: path.rstrip("/"))
]
_LogLevel = Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MIEN_", env_ignore_empty=True, allow_inf_nan=False)

    redis_url: Annotated[SecretStr, AfterValidator(_redis_url)] | None = None
    """A Redis or Valkey server, or any node of a cluster. Without it, sessions live in the one process."""
    model_dir: DirectoryPath | None = None
    """Its subfolders are served as further models."""
    api_keys: Annotated[list[Key], NoDecode, _CommaSeparated] = []
    """When set, requests need one of these as a bearer token. They are one tenant."""
    tenants: Annotated[list[Tenant], NoDecode, BeforeValidator(read_tenants)] = []
    """The path of a TOML file with a table for each tenant."""
    metrics_key: Key | None = None
    """Opens /metrics alone, with every tenant's series."""
    storage_url: Annotated[str, AfterValidator(_storage_url)] | None = None
    """Where jobs' videos and results are kept. Without it, in a temporary folder of the one server."""
    jobs: Literal["on", "off", "only"] = "on"
    """Whether this server works on jobs. With `off` it still takes them; with `only` it serves no API."""
    job_ttl_s: PositiveFloat = 86_400
    """How long a job's results are kept after it ends."""
    lease_s: float = Field(10, ge=1)
    """How long a silent worker keeps a job or a session's webhooks, before another takes over."""
    allowed_hosts: Annotated[list[Annotated[str, AfterValidator(_host)]], NoDecode, _CommaSeparated] = []
    """Without keys: the names, besides loopback, by which the server may be called."""
    allowed_origins: Annotated[list[Annotated[str, AfterValidator(_origin)]], NoDecode, _CommaSeparated] = []
    """Without keys: the sites, besides its own, whose pages may call the server."""
    root_path: _RootPath = ""
    """The prefix under which a proxy shows the service."""
    log_level: _LogLevel = "info"

    max_image_bytes: PositiveInt = 64 * MIB
    max_pixels: int = Field(MAX_PIXELS, gt=0, le=HIGHEST_PIXEL_LIMIT)
    max_video_bytes: PositiveInt = 2048 * MIB
    max_video_seconds: PositiveFloat = 3600
    max_video_frames: PositiveInt = 216_000
    max_faces: PositiveInt = MAX_FACES
    max_recorded_frames: PositiveInt = 432_000
    max_sessions: PositiveInt = 50_000
    max_jobs: PositiveInt = 1000
    """Unfinished, for each tenant. The limits below are for each worker."""
    max_streams: PositiveInt = 256
    max_token_streams: PositiveInt = 4
    """Room for a camera, its events, and a dead connection of each that has not been noticed yet."""
    max_videos: PositiveInt = 8
    max_queue: PositiveInt = 64
    """Frames that may wait for a thread."""
    max_buffered_bytes: PositiveInt = 128 * MIB
    """Large request bodies and stream messages held in memory at once."""
    max_decoding_bytes: PositiveInt = 512 * MIB
    """Memory for decoding large pictures and videos. With the default above, a worker stays under 1 GB."""
    stall_timeout_s: PositiveFloat = 10
    """How long a sender may pause in the middle of a request."""
    drain_s: PositiveInt = 25
    """How long work in flight may take to finish after SIGTERM."""
    threads: PositiveInt = 2
    """For large live frames, and as many again for stills. Two, so that one slow picture stops no queue."""

    _scratch: Path | None = None

    @property
    def scratch(self) -> Path | None:
        """A temporary folder that a server's several workers share."""
        return self._scratch

    def with_scratch(self, folder: Path) -> Self:
        copy = self.model_copy()
        copy._scratch = folder
        return copy

    @property
    def has_keys(self) -> bool:
        return bool(self.api_keys or self.tenants)

    @cached_property
    def all_tenants(self) -> list[Tenant]:
        """The first owns the sessions of releases that knew no tenants."""
        default = (
            [Tenant(name=DEFAULT_TENANT, keys=self.api_keys)] if self.api_keys or not self.tenants else []
        )
        return sorted(default + self.tenants, key=lambda tenant: tenant.name != DEFAULT_TENANT)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        names = [tenant.name.lower() for tenant in self.all_tenants]
        keys = [key for tenant in self.all_tenants for key in set(tenant.keys)] + [self.metrics_key]
        if len(set(names)) < len(names):
            raise SettingsError(
                "MIEN_TENANTS: two names differ only in case, or `default` is MIEN_API_KEYS' own."
            )
        if len(set(keys)) < len(keys):
            raise SettingsError(
                "MIEN_TENANTS, MIEN_API_KEYS and MIEN_METRICS_KEY: a key may have only one owner."
            )
        if self.jobs != "on" and not (self.redis_url and self.storage_url):
            raise SettingsError(
                f"MIEN_JOBS={self.jobs} needs MIEN_REDIS_URL and MIEN_STORAGE_URL, to share its jobs."
            )
        return self


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        reason = fault["msg"].removeprefix("Value error, ")
        raise SettingsError(f"MIEN_{str(fault['loc'][0]).upper()} is not valid: {reason}.") from None


def misspelt_settings() -> dict[str, str]:
    """Variables that are nearly a setting. Platforms add others of their own, such as MIEN_SERVICE_HOST."""
    known = [name.upper() for name in Settings.model_fields]
    given = {name.removeprefix("MIEN_") for name in os.environ if name.startswith("MIEN_")} - set(known)
    return {
        f"MIEN_{name}": f"MIEN_{meant}"
        for name in sorted(given)
        for meant in difflib.get_close_matches(name, known, n=1, cutoff=0.8)
    }

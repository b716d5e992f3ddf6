"""Tenants: who the keys belong to, and each one's webhook and limits."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    model_validator,
)

from mien.client.webhooks import Receiver
from mien.errors import MienError

DEFAULT_TENANT = "default"
"""Of `MIEN_API_KEYS`, and of a server that has no keys."""
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,62}")
"""It is a folder in the storage, a part of Redis's keys and a metric's label."""


def _printable(key: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]+", key.get_secret_value()):
        raise ValueError("a key is printable ASCII without spaces, and commas separate keys")
    return key


Key = Annotated[SecretStr, AfterValidator(_printable)]


class Tenant(BaseModel):
    """One table of the file that `MIEN_TENANTS` names. A limit that is not given is the server's own."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: str
    keys: list[Key] = Field(default=[])
    webhook_url: SecretStr | None = None
    webhook_secret: SecretStr | None = None
    max_sessions: PositiveInt | None = None
    max_jobs: PositiveInt | None = None
    """These two are for the whole store; the limits below are for each worker."""
    max_streams: PositiveInt | None = None
    max_videos: PositiveInt | None = None
    max_frames_per_s: PositiveFloat | None = None
    """Frames of sessions and stills together."""

    def receiver(self) -> Receiver | None:
        if not (self.webhook_url and self.webhook_secret):
            return None
        url, secret = self.webhook_url.get_secret_value(), self.webhook_secret.get_secret_value()
        return Receiver(url, secret, called=("webhook_url", "webhook_secret"))

    @model_validator(mode="after")
    def _has_a_whole_webhook(self) -> Self:
        if bool(self.webhook_url) != bool(
            self.webhook_secret and self.webhook_secret.get_secret_value().strip()
        ):
            raise ValueError("give both webhook_url and webhook_secret, or neither")
        try:
            self.receiver()
        except MienError as error:
            raise ValueError(str(error).rstrip(".")) from None
        return self


def read_tenants(path: Any) -> Any:
    """No message quotes the file, which is full of secrets."""
    if not isinstance(path, str | Path):
        return path
    try:
        tables = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ValueError(f"save {path} as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path} is not TOML at line {error.lineno}, column {error.colno}") from None
    if not tables:
        raise ValueError(f"{path} has no tenant")
    return [_tenant(name, table) for name, table in tables.items()]


def _tenant(name: str, table: Any) -> Tenant:
    if not isinstance(table, dict):
        raise ValueError("each setting belongs under a tenant's heading, such as [shop]")
    if not _NAME.fullmatch(name):
        raise ValueError("a tenant's name is up to 63 ASCII letters, digits, `_` and `-`")
    try:
        tenant = Tenant.model_validate(table | {"name": name})
    except ValidationError as error:
        fault = error.errors()[0]
        place = "".join(f"{part}: " for part in fault["loc"][:1])
        reason = "there is no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
        raise ValueError(f"[{name}] {place}{reason.removeprefix('Value error, ')}") from None
    if not tenant.keys:
        raise ValueError(f'[{name}] give at least one key, as keys = ["…"]')
    return tenant

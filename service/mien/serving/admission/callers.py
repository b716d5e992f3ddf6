"""Who is asking."""

from dataclasses import dataclass
from typing import NamedTuple

from mien.serving.tenants import Tenant


class Lane(NamedTuple):
    """Tenants take turns, and so do the lanes of each."""

    tenant: str
    name: str


@dataclass(slots=True)
class Caller:
    tenant: Tenant | None
    """For a token it is known only once the session has been read. The metrics' key has none."""
    name: str
    """Tells a tenant's callers apart: by key and address, or by token."""
    is_token: bool = False

    @property
    def tenant_name(self) -> str:
        return self.tenant.name if self.tenant else ""

    @property
    def lane(self) -> Lane:
        return Lane(self.tenant_name, self.name)

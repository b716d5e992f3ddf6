"""Clients for a mien server. They return the same result types as `Analyzer`."""

from mien.client.asynchronous import AsyncClient, AsyncSession
from mien.client.blocking import Client, RemoteSession

__all__ = ["AsyncClient", "AsyncSession", "Client", "RemoteSession"]

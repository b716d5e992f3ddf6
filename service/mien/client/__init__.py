"""Clients for a mien server. They return the same result types as `Analyzer`."""

from mien.client.asynchronous import AsyncClient
from mien.client.blocking import Client, RemoteJob, RemoteSession
from mien.client.jobs import AsyncJob
from mien.client.sessions import AsyncSession

__all__ = ["AsyncClient", "AsyncJob", "AsyncSession", "Client", "RemoteJob", "RemoteSession"]

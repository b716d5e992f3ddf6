"""Jobs' files, in a folder or an S3 bucket, through obstore.

<tenant>/<name>     Videos that the tenant has put there. They are only ever read.
.jobs/<id>/...      A job's upload, checkpoint and results. No tenant's name begins with a dot.
"""

import asyncio
import logging
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from mien.errors import InvalidRequestError, StoreUnavailableError
from mien.serving.settings import Settings

if TYPE_CHECKING:
    from obstore.store import ObjectStore

SHARED = "shared"
_CHUNK_BYTES = 2**23
"""S3 takes no smaller parts than 5 MiB. Two are in flight at once."""
_LONGEST_NAME_BYTES = 800
"""S3 allows 1,024 for the whole key."""
_logger = logging.getLogger(__name__)


class Storage:
    def __init__(self, settings: Settings) -> None:
        self._url, self._is_own = settings.storage_url, settings.scratch is None
        temporary = settings.scratch or Path(tempfile.gettempdir(), f"mien-jobs-{secrets.token_hex(8)}")
        self._folder = temporary if self._is_own else temporary / "jobs"
        self._named_folder = Path.from_uri(self._url) if self._url and self._url.startswith("file:") else None
        self.id = SHARED if self._url else temporary.name
        """Workers with the same one can read each other's files."""

    @cached_property
    def _store(self) -> ObjectStore:
        from obstore.store import LocalStore, S3Store

        if self._url is None:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            return LocalStore(self._folder, automatic_cleanup=True)
        if self._named_folder:
            return LocalStore(self._named_folder, automatic_cleanup=True, mkdir=True)
        # The library would go on trying for three minutes, during which a caller hears nothing.
        return S3Store.from_url(
            self._url, retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)}
        )

    async def put(self, path: str, content: BinaryIO | bytes) -> None:
        with _reporting_outage():
            await self._store.put_async(path, content, chunk_size=_CHUNK_BYTES, max_concurrency=2)

    async def get(self, path: str) -> bytes:
        """Raises FileNotFoundError, as `download` and `size` do."""
        with _reporting_outage():
            return bytes(await (await self._store.get_async(path)).bytes_async())

    async def download(self, path: str, file: BinaryIO) -> None:
        """In ranges, since the library's timeout covers the whole of a request."""
        size = await self.size(path)
        for start in range(0, size, _CHUNK_BYTES):
            with _reporting_outage():
                chunk = await self._store.get_range_async(
                    path, start=start, end=min(start + _CHUNK_BYTES, size)
                )
            await asyncio.to_thread(file.write, chunk)
        file.seek(0)

    async def size(self, path: str) -> int:
        with _reporting_outage():
            return (await self._store.head_async(path))["size"]

    async def size_of_source(self, path: str) -> int:
        """In a folder, the library takes a name that cannot be a file's, such as `1.mp4/a`, for an outage."""
        if self._named_folder and not await asyncio.to_thread((self._named_folder / path).is_file):
            raise FileNotFoundError
        return await self.size(path)

    async def erase(self, folder: str) -> None:
        with _reporting_outage():
            async for files in self._store.list(folder):
                for file in files:
                    await self.delete(file["path"])

    async def delete(self, path: str) -> None:
        with suppress(FileNotFoundError), _reporting_outage():
            await self._store.delete_async(path)

    def close(self) -> None:
        if self._is_own:
            shutil.rmtree(self._folder, ignore_errors=True)


def folder_of(job_id: str) -> str:
    return f".jobs/{job_id}"


def path_of_source(tenant: str, name: str) -> str:
    parts = name.split("/")
    is_plain = name.isprintable() and "\\" not in name and len(name.encode()) <= _LONGEST_NAME_BYTES
    if not is_plain or any(part in ("", ".", "..") or len(part.encode()) > 255 for part in parts):
        raise InvalidRequestError(
            "source: give a name inside your part of the storage, such as `calls/1.mp4`. "
            "Paths and addresses are not read."
        )
    return f"{tenant}/{name}"


@contextmanager
def _reporting_outage() -> Iterator[None]:
    from obstore.exceptions import BaseError

    try:
        yield
    except FileNotFoundError:
        raise
    except (BaseError, OSError) as error:
        # The library's words hold the file's path, and so a job's id.
        _logger.warning("The storage is unavailable", extra={"cause": type(error).__name__})
        raise StoreUnavailableError(
            "The storage for jobs is unavailable or full. Try again shortly."
        ) from None

"""Reads request bodies within limits of size, time and memory."""

import asyncio
import codecs
import io
import re
import tempfile
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from functools import partial
from typing import BinaryIO, NamedTuple

from pydantic import BaseModel
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import HTTPConnection, Request

from mien.core.options import Stamp
from mien.errors import (
    InvalidRequestError,
    OverloadedError,
    RequestTimeoutError,
    check_bytes,
    is_out_of_room,
    too_many_bytes,
)
from mien.serving.admission.limits import Claim
from mien.serving.api.messages import NO_STAMP, encoded_size, parsed, read_frame_json
from mien.serving.api.requests import caller_of, worker_of

_MAX_OPTIONS_BYTES = 65_536
"""Room for dozens of gesture definitions."""
_SLOWEST_BYTES_PER_S = 2000
_SHORT_JSON_BYTES = 2**22
"""Up to this, JSON and its base64 are unpacked in about a hundredth of a second."""
_COPIES_OF_JSON = 2
"""Beside the body: its strings, and the bytes that they spell."""
_JSON_OBJECT = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,256}(?=\{)")
_BASELINE = "baseline"


async def read_options(request: Request) -> bytes:
    text = (await _joined(b"", _chunks(request, _MAX_OPTIONS_BYTES, "body"))).strip()
    # Generated clients send `null` for a body that was left out.
    return b"{}" if text in (b"", b"null") else text


class ImageBody(NamedTuple):
    image: bytes
    stamp: Stamp
    baseline: BinaryIO | None


@asynccontextmanager
async def read_image(
    request: Request, stamp: Stamp = NO_STAMP, *, with_baseline: bool = False
) -> AsyncIterator[ImageBody]:
    """The image in a raw, multipart or JSON body. Its bytes count against the worker until the block ends."""
    worker = worker_of(request)
    limit, is_frame = worker.settings.max_image_bytes, stamp is not NO_STAMP
    wrapped = _is_json(request) or is_multipart(request)
    with worker.limits.buffer(caller_of(request)) as held, ExitStack() as files:
        room, baseline = encoded_size(limit) if wrapped else limit, None
        chunks = _chunks(request, limit, "image", room, held)
        first = await anext(chunks, b"")
        if _is_form(request, first):
            form = preceded_by(first, chunks)
            file, baseline = await _form_files(
                request, form, files, with_baseline=with_baseline, in_memory=room
            )
            with file:
                image = file.read()
        else:
            image = await _joined(first, chunks)
        if _JSON_OBJECT.match(image):
            image, stamp = await unpack(request, partial(_image_in_json, image, stamp), len(image))
        check_bytes(len(image), limit, "image")
        if stamp.regions and not is_frame:
            raise InvalidRequestError("regions: only a session's frames take them. Send the whole picture.")
        yield ImageBody(image, stamp, baseline)


@asynccontextmanager
async def read_json[Body: BaseModel](request: Request, kind: type[Body]) -> AsyncIterator[Body]:
    """A JSON body that holds pictures, which together may be as large as one image. It counts likewise."""
    worker = worker_of(request)
    limit = worker.settings.max_image_bytes
    with worker.limits.buffer(caller_of(request)) as held:
        text = await _joined(b"", _chunks(request, limit, "body", encoded_size(limit), held))
        body = await unpack(request, partial(parsed, kind, text.removeprefix(codecs.BOM_UTF8)), len(text))
        del text
        yield body


async def unpack[Unpacked](connection: HTTPConnection, work: Callable[[], Unpacked], size: int) -> Unpacked:
    """Do `work` on JSON or base64 of this size: at once if it is short, and otherwise as heavy work."""
    if size <= _SHORT_JSON_BYTES:
        return work()
    return await worker_of(connection).observer.run_heavy(
        caller_of(connection).lane, work, _COPIES_OF_JSON * size
    )


@contextmanager
def reporting_lack_of_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if not is_out_of_room(error):
            raise
        raise OverloadedError("The server has no disk space for this video now. Try again later.") from None


def json_in(file: BinaryIO) -> bytes | None:
    """A spooled body, if it is a short JSON object. Clients often send the wrong content type."""
    text = file.read(_MAX_OPTIONS_BYTES)
    file.seek(0)
    return text.removeprefix(codecs.BOM_UTF8) if _JSON_OBJECT.match(text) else None


async def spool_video(request: Request, files: ExitStack) -> tuple[BinaryIO, BinaryIO | None]:
    """The video in a raw or multipart body, and a form's baseline, in files that have no name."""
    chunks = _chunks(request, worker_of(request).settings.max_video_bytes, "video")
    first = await anext(chunks, b"")
    if not _is_form(request, first):
        file = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        async for chunk in preceded_by(first, chunks):
            await asyncio.to_thread(file.write, chunk)
        file.seek(0)
        return file, None
    return await _form_files(request, preceded_by(first, chunks), files, with_baseline=True, in_memory=1)


async def discard_video(request: Request) -> None:
    async for _ in _chunks(request, worker_of(request).settings.max_video_bytes, "video"):
        pass


async def _chunks(
    request: Request, limit: int, what: str, room: int = 0, held: Claim | None = None
) -> AsyncGenerator[bytes]:
    """`room` is how long the body may be, if its encoding makes that more than the stated `limit`."""
    room, received = room or limit, 0
    if int(request.headers.get("content-length", 0)) > room:
        raise too_many_bytes(limit, what)
    worker = worker_of(request)
    patience_s, now = worker.settings.stall_timeout_s, asyncio.get_running_loop().time
    deadline, stream = now() + patience_s, request.stream()
    while True:
        try:
            async with asyncio.timeout_at(deadline):
                chunk = await anext(stream, b"")
        except TimeoutError:
            raise RequestTimeoutError(
                f"The {what} stopped arriving. Send it again without pausing."
            ) from None
        if not chunk:
            return
        worker.check_running()
        received += len(chunk)
        if received > room:
            raise too_many_bytes(limit, what)
        if held:
            held.resize(received)
        # Each chunk buys only as much time as its size is worth: a sender that drips has stalled too.
        left_s = min(deadline - now() + len(chunk) / _SLOWEST_BYTES_PER_S, patience_s)
        yield chunk
        deadline = now() + left_s


async def preceded_by[Chunk](first: Chunk, rest: AsyncIterator[Chunk]) -> AsyncGenerator[Chunk]:
    yield first
    async for chunk in rest:
        yield chunk


async def _joined(first: bytes, rest: AsyncGenerator[bytes]) -> bytes:
    # Unlike a list or a bytearray, this becomes bytes without a second copy.
    body = io.BytesIO()
    body.write(first)
    async for chunk in rest:
        body.write(chunk)
    return body.getvalue()


@asynccontextmanager
async def read_pictures(request: Request, most: int) -> AsyncIterator[list[tuple[str, str | bytes]]]:
    """A form's parts, whose files together may be as large as one image. It counts likewise."""
    worker = worker_of(request)
    limit = worker.settings.max_image_bytes
    with worker.limits.buffer(caller_of(request)) as held, ExitStack() as files:
        chunks = _chunks(request, limit, "body", encoded_size(limit), held)
        parts = await _form_parts(
            request, chunks, files, most, encoded_size(limit), f"Send at most {most} files"
        )
        pictures = [(name, part if isinstance(part, str) else part.read()) for name, part in parts]
        files.close()
        yield pictures


def _is_json(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("application/json")


def is_multipart(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/")


def _image_in_json(text: bytes, stamp: Stamp) -> tuple[bytes, Stamp]:
    image, message = read_frame_json(text.removeprefix(codecs.BOM_UTF8))
    if image is None:
        raise InvalidRequestError("image: give the picture as base64 or a data URL.")
    return image, message.stamp(stamp)


def _is_form(request: Request, start: bytes) -> bool:
    return is_multipart(request) and start[:4].lstrip().startswith(b"-")


async def _form_files(
    request: Request, chunks: AsyncGenerator[bytes], files: ExitStack, *, with_baseline: bool, in_memory: int
) -> tuple[BinaryIO, BinaryIO | None]:
    """A form's file, under any name, and its baseline. Each stays off the disk up to `in_memory` bytes."""
    wanted = "Send a form with exactly one file" + (
        f", and at most one more named {_BASELINE}" * with_baseline
    )
    parts = await _form_parts(request, chunks, files, 1 + with_baseline, in_memory, wanted)
    found = [(name, part) for name, part in parts if not isinstance(part, str)]
    if not found:
        raise InvalidRequestError("The form has no file. Attach one, as with `curl -F file=@face.jpg`.")
    if with_baseline and any(name == _BASELINE and isinstance(part, str) for name, part in parts):
        raise InvalidRequestError(f"{_BASELINE}: attach a file. Options go in the query.")
    if len(found) == 1:
        return found[0][1], None
    found.sort(key=lambda each: each[0] == _BASELINE)
    if not with_baseline or [name == _BASELINE for name, _ in found] != [False, True]:
        raise InvalidRequestError(f"{wanted}.")
    return found[0][1], found[1][1]


async def _form_parts(
    request: Request, chunks: AsyncGenerator[bytes], files: ExitStack, most: int, in_memory: int, wanted: str
) -> list[tuple[str, str | BinaryIO]]:
    """Without the inputs that were left blank, which browsers send as empty parts."""
    parser = MultiPartParser(request.headers, chunks, max_files=most + 1, max_fields=16)
    parser.spool_max_size = in_memory
    try:
        parts = (await parser.parse()).multi_items()
    except MultiPartException as error:
        raise InvalidRequestError(f"{wanted}. {error.message}") from None
    filled: list[tuple[str, str | BinaryIO]] = []
    for name, part in parts:
        if isinstance(part, UploadFile):
            files.enter_context(part.file)
            # An empty file that has a name was chosen, and is refused for what it is.
            if part.size or (part.filename and name != _BASELINE):
                filled.append((name, part.file))
        elif part:
            filled.append((name, part))
    return filled

"""Reads request bodies within limits of size, time and memory."""

import asyncio
import re
import tempfile
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from typing import BinaryIO

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from mien.api.messages import FrameMessage, check_bytes, encoded_size, too_many_bytes
from mien.api.worker import worker_of
from mien.errors import InvalidRequestError, RequestTimeoutError
from mien.options import Stamp, checked

_MAX_OPTIONS_BYTES = 16_384
_SLOWEST_BYTES_PER_S = 2000
_JSON_OBJECT = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,256}(?=\{)")
NO_STAMP = Stamp()


async def read_options(request: Request) -> bytes:
    return b"".join([chunk async for chunk in _chunks(request, _MAX_OPTIONS_BYTES, "body")]).strip() or b"{}"


@asynccontextmanager
async def read_image(request: Request, stamp: Stamp = NO_STAMP) -> AsyncIterator[tuple[bytes, Stamp]]:
    """The image in a raw, multipart or JSON body. Its bytes count against the worker until the block ends."""
    worker = worker_of(request)
    limit = worker.settings.max_image_bytes
    wrapped = request.headers.get("content-type", "").lower().startswith(("application/json", "multipart/"))
    with worker.buffers.hold(0) as held:
        body = bytearray()
        async for chunk in _chunks(request, limit, "image", encoded_size(limit) if wrapped else limit):
            held.resize(len(body) + len(chunk))
            body += chunk
        image = bytes(body)
        del body
        if json := _JSON_OBJECT.match(image):
            message = checked(FrameMessage, image[json.end() :])
            if message.image is None:
                raise InvalidRequestError("image: give the picture as base64 or a data URL.")
            image, stamp = message.image_bytes(), message.stamp(stamp)
        elif _is_form(request, image):
            with await _form_file(request, _replay(image), in_memory=len(image)) as file:
                image = file.read()
        check_bytes(len(image), limit, "image")
        yield image, stamp


async def spool_video(request: Request) -> BinaryIO:
    """The video in a raw or multipart body, in a file that has no name and goes when it is closed."""
    chunks = _chunks(request, worker_of(request).settings.max_video_bytes, "video")
    first = await anext(chunks, b"")
    if _is_form(request, first):
        return await _form_file(request, _replay(first, chunks), in_memory=1)
    with ExitStack() as on_error:
        file = on_error.enter_context(tempfile.TemporaryFile())
        async for chunk in _replay(first, chunks):
            await asyncio.to_thread(file.write, chunk)
        file.seek(0)
        on_error.pop_all()
    return file


async def _chunks(request: Request, limit: int, what: str, room: int = 0) -> AsyncGenerator[bytes]:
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
        # Each chunk buys only as much time as its size is worth: a sender that drips has stalled too.
        left_s = min(deadline - now() + len(chunk) / _SLOWEST_BYTES_PER_S, patience_s)
        yield chunk
        deadline = now() + left_s


async def _replay(first: bytes, rest: AsyncGenerator[bytes] | None = None) -> AsyncGenerator[bytes]:
    yield first
    if rest:
        async for chunk in rest:
            yield chunk


def _is_form(request: Request, start: bytes) -> bool:
    is_declared = request.headers.get("content-type", "").lower().startswith("multipart/")
    return is_declared and start[:4].lstrip().startswith(b"-")


async def _form_file(request: Request, chunks: AsyncGenerator[bytes], in_memory: int) -> BinaryIO:
    """A form's one file, under any field name. It stays off the disk up to `in_memory` bytes."""
    parser = MultiPartParser(request.headers, chunks, max_files=1, max_fields=16)
    parser.spool_max_size = in_memory
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise InvalidRequestError(f"Send a form with exactly one file. {error.message}") from None
    for _, value in form.multi_items():
        if isinstance(value, UploadFile):
            return value.file
    raise InvalidRequestError("The form has no file. Attach one, as with `curl -F file=@face.jpg`.")

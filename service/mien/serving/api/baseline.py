"""The `baseline` part of a form: a picture or a short video of the person at rest."""

import io
from contextlib import closing
from functools import partial
from typing import BinaryIO

from starlette.requests import Request

from mien.core.model import Model
from mien.core.pipeline.still import check_takes_baseline, observe_resting_face
from mien.core.temporal.baseline import RestingFace
from mien.errors import InvalidImageError, InvalidVideoError, TooLargeError
from mien.media.analysis import RestAnalysis
from mien.media.kinds import kind_of
from mien.serving.admission.playback import Playback
from mien.serving.api.messages import check_bytes
from mien.serving.api.worker import caller_of, worker_of


async def read_baseline(request: Request, model: Model, file: BinaryIO) -> RestingFace:
    worker = worker_of(request)
    check_takes_baseline(model)
    try:
        if await worker.player.run(partial(kind_of, file)) == "video":
            with closing(Playback(worker.player, file, partial(RestAnalysis, model))) as playback:
                await playback.open()
                while not playback.is_finished:
                    await playback.next_turn()
                return playback.summary()
        check_bytes(size := file.seek(0, io.SEEK_END), worker.settings.max_image_bytes, "image")
        with worker.buffers.hold(size):
            file.seek(0)
            image = await worker.player.run(file.read)
            observe = partial(observe_resting_face, model)
            return await worker.observer.look_at_upload(caller_of(request), image, observe)
    except (InvalidImageError, InvalidVideoError, TooLargeError) as error:
        raise type(error)(f"baseline: {error}") from None

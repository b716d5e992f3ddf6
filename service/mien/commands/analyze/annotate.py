"""Pictures for people to look at: frames with boxes and labels, and a portrait of who was followed."""

import base64
import functools
import io

from PIL import Image, ImageDraw, ImageFont, ImageOps

from mien.commands.analyze.inputs import Picture
from mien.core.labels import colour_of
from mien.core.results import FrameResult
from mien.core.temporal.speech import is_speaking

_PORTRAIT_SIDE = 128
_font = functools.cache(ImageFont.load_default)


def draw(picture: Image.Image, result: FrameResult) -> Image.Image:
    pen, size = ImageDraw.Draw(picture), max(round(max(picture.size) / 45), 11)
    for face in result.faces:
        box, colour = face.box, colour_of(face.label, list(face.posterior))
        pen.rectangle(
            (box.x, box.y, box.x + box.width, box.y + box.height), outline=colour, width=max(size // 7, 2)
        )
        reading = f"{face.label} {face.posterior[face.label]:.0%}" if face.readable else "not readable"
        caption = f" {face.id}  {reading}{', speaking' if is_speaking(face.speaking) else ''} "
        width, height = pen.textlength(caption, _font(size)), 1.4 * size
        left, top = max(min(box.x, picture.width - width), 0), max(box.y - height, 0)
        pen.rectangle((left, top, left + width, top + height), fill=colour)
        pen.text((left, top + height / 2), caption, "black", _font(size), anchor="lm")
    return picture


class Portrait:
    """Of the face that has been seen longest, from the frame in which it took the lead."""

    def __init__(self) -> None:
        self._face_id = 0
        self.base64: str | None = None

    def offer(self, result: FrameResult, picture: Picture) -> None:
        for face in result.faces:
            if result.verdict and result.verdict.face_id == face.id != self._face_id:
                box, jpeg = face.box, io.BytesIO()
                crop = picture().crop((box.x, box.y, box.x + box.width, box.y + box.height))
                ImageOps.fit(crop, (_PORTRAIT_SIDE, _PORTRAIT_SIDE)).save(jpeg, "JPEG")
                self._face_id, self.base64 = face.id, base64.b64encode(jpeg.getvalue()).decode()

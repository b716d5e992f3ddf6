"""What a file's first bytes say that it is. They still say so when the rest is damaged or missing."""

import re

PREFIX_BYTES = 400
"""Enough for three packets of a transport stream."""

_PICTURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "WebP": rb"RIFF....WEBP",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "GIF": rb"GIF8[79]a",
    "AVIF": rb"....ftyp(?:....){0,8}avi[fs]",
    "HEIC": rb"....ftyp(?:hei[cxms]|hev[cxms]|mif1|msf1)",
    "PPM": rb"P[1-6f]\s+[#\d]",
    # These are not read, but they are pictures, and a user should hear that they were left out.
    "JPEG 2000": rb"\0\0\0\x0cjP  .{12}jp[2x] |\xff\x4f\xff\x51",
    "JPEG XL": rb"\0\0\0\x0cJXL |\xff\x0a",
    "Photoshop": rb"8BPS",
    "OpenEXR": rb"v/1\x01",
    "DPX": rb"SDPX|XPDS",
    "QOI": rb"qoif",
    "camera raw": rb"....ftypcrx |FUJIFILMCCD-RAW|IIR[OS]|IIU\0",
}
_CONTAINERS = {
    "MP4": rb"....(?:ftyp|styp|moov|mdat|wide)",
    "Matroska": rb"\x1a\x45\xdf\xa3",
    "AVI": rb"RIFF....AVI ",
    "WMV": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    "FLV": rb"FLV\x01",
    "Ogg": rb"OggS\0",
    "MXF": rb"\x06\x0e\x2b\x34\x02\x05\x01\x01",
    "MPEG": rb"\0\0\x01[\xba\xb3]",
    # A camcorder puts four bytes before each packet.
    "MPEG-TS": rb"(?:(?:....)?\x47[\x00-\x1f\x40-\x5f].[\x10-\x1f\x30-\x3f].{184}){2}(?:....)?\x47",
}
_PICTURE_PATTERNS = {name: re.compile(pattern, re.DOTALL) for name, pattern in _PICTURES.items()}
_CONTAINER_PATTERNS = {name: re.compile(pattern, re.DOTALL) for name, pattern in _CONTAINERS.items()}


def picture_format(prefix: bytes) -> str | None:
    return _first_match(_PICTURE_PATTERNS, prefix)


def container_format(prefix: bytes) -> str | None:
    """The common containers of video. FFmpeg knows many more, but only when they are whole."""
    return _first_match(_CONTAINER_PATTERNS, prefix)


def _first_match(patterns: dict[str, re.Pattern[bytes]], prefix: bytes) -> str | None:
    return next((name for name, pattern in patterns.items() if pattern.match(prefix)), None)

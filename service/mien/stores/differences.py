"""A version of a session as its difference from an earlier one, which is about an eighth of its size."""

from functools import cached_property

from zstandard import DICT_TYPE_RAWCONTENT, ZstdCompressionDict, ZstdCompressor, ZstdDecompressor

_LEVEL = 1
"""Lower levels leave digits as they are, and higher ones find no more."""
_LENGTH_BYTES = 4


class Base:
    """A record and reply that are stored whole, and that zstd uses as its dictionary for later ones."""

    def __init__(self, record: bytes, reply: bytes) -> None:
        self._dictionary = ZstdCompressionDict(_joined(record, reply), dict_type=DICT_TYPE_RAWCONTENT)

    def difference_to(self, record: bytes, reply: bytes) -> bytes:
        # A compressor that was kept would hold 0.3 MB for each session, to save a few microseconds.
        compressor = ZstdCompressor(_LEVEL, dict_data=self._indexed, write_checksum=True)
        return compressor.compress(_joined(record, reply))

    def changed_by(self, difference: bytes) -> tuple[bytes, bytes]:
        """The record and the reply. Raises ZstdError if the difference is not from this base."""
        joined = ZstdDecompressor(dict_data=self._dictionary).decompress(difference)
        end = _LENGTH_BYTES + int.from_bytes(joined[:_LENGTH_BYTES])
        return joined[_LENGTH_BYTES:end], joined[end:]

    @cached_property
    def _indexed(self) -> ZstdCompressionDict:
        self._dictionary.precompute_compress(level=_LEVEL)
        return self._dictionary


def _joined(record: bytes, reply: bytes) -> bytes:
    return b"".join((len(record).to_bytes(_LENGTH_BYTES), record, reply))

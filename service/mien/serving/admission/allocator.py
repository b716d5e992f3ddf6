"""Has glibc give freed memory back to the system. Other systems' allocators do so by themselves."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
"""From malloc.h."""


def keep_little_freed_memory() -> None:
    """By default each thread keeps what it has freed, in blocks of up to 32 MB, and no budget would hold."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 4 * 2**20)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 16 * 2**20)
        _GLIBC.mallopt(_M_ARENA_MAX, 2)


def return_freed_memory() -> None:
    """Also what lies between blocks in use. A 4K decoder leaves over 100 MB of that."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)

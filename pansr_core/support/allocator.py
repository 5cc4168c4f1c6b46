"""Process-wide requests to the C allocator, for work that churns through large arrays."""

import ctypes
import platform

# mallopt's
_TRIM_THRESHOLD = -1
_MMAP_THRESHOLD = -3
_ARENA_MAX = -8
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def reuse_freed_memory() -> None:
    """glibc returns each picture's arrays to the system, and faulting them in again is slow."""
    if _GLIBC:
        _GLIBC.mallopt(_MMAP_THRESHOLD, 32 << 20)
        _GLIBC.mallopt(_TRIM_THRESHOLD, 256 << 20)


def share_one_heap() -> None:
    """Before any thread starts. A thread's own heap keeps freed memory after the thread ends."""
    if _GLIBC:
        _GLIBC.mallopt(_ARENA_MAX, 1)


def return_freed_memory() -> None:
    """Also what lies between live blocks, such as an unloaded model's tensors."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)

"""Sets up malloc for the benchmarks on the CPU."""
import ctypes

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


def keep_freed_pages() -> None:
    """A program that allocates its results would pay for fresh pages each time if malloc gave them back."""
    for option, value in (M_MMAP_MAX, 0), (M_TRIM_THRESHOLD, 1 << 30):
        ctypes.CDLL(None).mallopt(option, value)

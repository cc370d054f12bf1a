"""Ways to choose some of a video's frames."""

from itertools import pairwise


def middle_frames(frame_count: int, count: int) -> list[int]:
    """The middle frame of each of `count` equal parts. A video with fewer frames repeats its last one.

    >>> middle_frames(49, 8)
    [2, 8, 14, 20, 26, 32, 38, 45]
    """
    parts = min(count, frame_count)
    bounds = [part * frame_count // parts for part in range(parts + 1)]
    middles = [(start + end - 1) // 2 for start, end in pairwise(bounds)]
    return middles + middles[-1:] * (count - parts)

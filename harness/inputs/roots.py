"""Find the folder that a result's names are relative to."""

from collections.abc import Collection
from pathlib import Path

from harness.files import locate, video_root


def root_of(videos: Path, names: Collection[str]) -> Path:
    """A run on the folder of one group of a suite names its videos from one or two folders above."""
    root = video_root(videos)
    for folder in (root, root.parent, root.parent.parent):
        inside = (path for name in names if (path := locate(folder, name)).is_relative_to(root))
        if any(path.exists() for path in inside):
            return folder
    return root

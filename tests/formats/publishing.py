"""Write files as the original tools publish them, and check them."""

import json
import statistics
from contextlib import closing

import numpy as np
from msgspec.structs import replace

from harness.inputs.stream import FrameStream
from tests.released.golden import write_ordinary
from tests.support.command import printed
from tests.support.videos import decoded


def write_vbench(path, **dimensions):
    """Each dimension maps file names to values. Its mean is their plain mean, unless it is given first."""
    document = {}
    for name, entry in dimensions.items():
        mean, values = entry if isinstance(entry, tuple) else (statistics.fmean(entry.values()), entry)
        videos = [
            {"video_path": f"/data/run/{file}", "video_results": value} for file, value in values.items()
        ]
        document[name] = [mean, videos]
    path.write_text(json.dumps(document))
    return path


def check(published, videos, *more, protocol="vbench_quality_v1", code=0):
    """The agreement, from a check into the folder `check` beside the published file."""
    output = published.with_name("check")
    return printed("reproduce", published, videos, "-p", protocol, "-o", output, *more, code=code)


def differing(agreement):
    return [(each["subject"], each["ours"]) for each in agreement["checks"] if not each["agrees"]]


def explained(agreement):
    return {each["variant"]: each["metrics"] for each in agreement["explanations"]}


def write_noise(path, seed=0, block=1):
    """Three frames in 4:2:0, which are the same on every machine and which the two converters read differently."""
    noise = np.random.RandomState(seed).randint(100, 140, (3, 32, 32, 3))
    write_ordinary(path, noise.repeat(block, 1).repeat(block, 2), 8)
    return path


def portable_frames(path):
    """The pixels that an ARM machine decodes."""
    info, _ = decoded(path)
    with closing(FrameStream(path, replace(info, converter="portable"), range(info.frame_count))) as stream:
        return [frame.pixels for frame in stream]


def flickering(frames):
    return 1 - float(np.abs(np.diff(np.array(frames, int), axis=0)).mean()) / 255

"""The videos behind `golden_scores.json`, and the run that scores them.

The videos are drawn with integers and coded losslessly, so every machine decodes the same pictures.
`python -m tests.released.golden PROTOCOL` records a new protocol. A recorded one never changes.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import av
import numpy as np
from PIL import Image

from benchmarks.footage import CASE_FIELDS
from harness.protocol.shipped import load_protocol
from tests.support.command import harness, read_lines, write_lines
from tests.support.protocols import small
from tests.support.videos import write_exact

SCORES = Path(__file__).with_name("golden_scores.json")
WIDTH, HEIGHT = 176, 128
_MARGIN = 100


def _texture(seed, colour):
    """Blocks of four sizes, so that flow and feature matching have something to hold."""
    random = np.random.RandomState(seed)
    picture = np.full((HEIGHT + 2 * _MARGIN, WIDTH + 2 * _MARGIN, 3), colour)
    for side, strength in ((37, 30), (13, 24), (5, 16), (2, 6)):
        blocks = random.randint(-strength, strength, (200, 200, 1)) + random.randint(-9, 9, (200, 200, 3))
        rows, columns = np.ogrid[: len(picture), : picture.shape[1]]
        picture += blocks[rows // side, columns // side]
    return picture.clip(0, 255).astype(np.uint8)


def _draw(seed, backdrop_shift, object_shift):
    """A red disc over a blue backdrop, and the disc's mask."""

    def view(texture, shift):
        left, top = _MARGIN - shift[0], _MARGIN - shift[1]
        return texture[top : top + HEIGHT, left : left + WIDTH]

    y, x = np.ogrid[:HEIGHT, :WIDTH]
    mask = (x - 60 - object_shift[0]) ** 2 + (y - 60 - object_shift[1]) ** 2 <= 26**2
    disc = view(_texture(seed + 100, (215, 70, 50)), object_shift)
    return np.where(mask[..., None], disc, view(_texture(seed, (80, 130, 160)), backdrop_shift)), mask


def write_ordinary(path, frames, fps):
    """An untagged 8-bit 4:2:0 file. Its planes are made here, because FFmpeg's depend on the processor."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", fps, {"qp": "0"})
        stream.height, stream.width, stream.pix_fmt = *frames[0].shape[:2], "yuv420p"
        for pixels in frames:
            planes = (pixels @ np.array([[66, -38, 112], [129, -74, -94], [25, 112, -18]]) + 128) >> 8
            y, u, v = np.moveaxis(planes + np.array([16, 128, 128]), 2, 0)
            packed = np.concatenate([y.ravel(), u[::2, ::2].ravel(), v[::2, ::2].ravel()])
            frame = av.VideoFrame.from_ndarray(packed.astype(np.uint8).reshape(-1, stream.width), "yuv420p")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def write_inputs(folder, frame_count, fps):
    """In `rgb` only the disc moves. In `yuv` the camera pans too, and gathers speed. Returns the cases file."""
    scenes = {
        "rgb": (write_exact, [_draw(1, (0, 0), (5 * n, n)) for n in range(frame_count)]),
        "yuv": (write_ordinary, [_draw(2, (-n * (n + 1) // 2, n), (2 * n, -n)) for n in range(frame_count)]),
    }
    cases = []
    for name, (write, drawn) in scenes.items():
        masks, (source, mask) = folder / "masks" / name, drawn[0]
        masks.mkdir(parents=True)
        write(folder / f"{name}.mp4", [pixels for pixels, _ in drawn], fps)
        Image.fromarray(source).save(folder / f"{name}.png")
        Image.fromarray(mask.astype(np.uint8) * 255).save(masks / "00.png")
        metadata = {"relative_image_path": f"{name}.png", "num_saved_masks": 1, "saved_masks": ["00.png"]}
        (masks / "meta.json").write_text(json.dumps(metadata))
        size = (WIDTH, HEIGHT)
        geometry = {"type": "resize", "source_size": size, "output_size": size, "evidence": "drawn this way"}
        cases.append(
            {
                "sample_id": name,
                "video": f"{name}.mp4",
                "source_image": f"{name}.png",
                "relative_path": f"dynamic/{name}.png",
                "mask_dir": f"masks/{name}",
                "conditioning_geometry": geometry,
            }
            | CASE_FIELDS
        )
    return write_lines(folder / "cases.jsonl", cases)


def _length(name):
    """The frame count and rate: two clips for a long sequence, and otherwise as few frames as will do."""
    if "long" in name:
        return 7, 2
    return (3, 6) if "mask_contrast" in name else (5, 4)


def _numbers(details, prefix=""):
    """Each number or list of numbers in a row's details, by its path. Wording is free to change."""
    for name, value in details.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            for position, entry in enumerate(value):
                yield from _numbers(entry, f"{prefix}{name}.{position}.")
        elif all(type(each) in (int, float) for each in (value if isinstance(value, list) else [value])):
            yield prefix + name, value


def measure(name, stand_in, folder):
    """The numbers that the command gives under a protocol's stand-in, for each metric and video."""
    cases = write_inputs(folder / "videos", *_length(name))
    own = [
        f"--metric={metric}" for metric in load_protocol(name).metrics
    ]  # Included protocols have their own.
    harness(
        "run", cases.parent, "--cases", cases, "-p", stand_in, *own, "--no-cache", "-o", folder / "result"
    )
    return {
        f"{row['metric']} of {row['sample_id']}": {"raw": row["raw"], "score": row["score"]}
        | dict(_numbers(row["details"]))
        for row in read_lines(folder / "result" / "scores.jsonl")
    }


def record(names):
    """Add these protocols to the file, with one line for each row."""
    recorded = json.loads(SCORES.read_text()) if SCORES.exists() else {}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        os.environ["HARNESS_HOME"] = str(folder / "home")
        for name in names:
            if name not in recorded:
                recorded[name] = measure(name, small(name, folder / f"small_{name}"), folder / name)
    blocks = (
        f' "{name}": {{\n' + ",\n".join(f'  "{key}": {json.dumps(row)}' for key, row in rows.items()) + "\n }"
        for name, rows in sorted(recorded.items())
    )
    SCORES.write_text("{\n" + ",\n".join(blocks) + "\n}\n")


if __name__ == "__main__":
    record(sys.argv[1:])

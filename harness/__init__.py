"""A reproducible benchmark harness for generated video."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.api.boards import leaderboard, submit
    from harness.api.comparing import compare
    from harness.api.exporting import export
    from harness.api.preparing import bind, mask
    from harness.api.published import check_published
    from harness.api.reading import merge, verify
    from harness.api.reproducing import reproduce, upgrade
    from harness.api.running import Options, evaluate, suite_videos, validate
    from harness.api.scorer import Scorer
    from harness.api.studies import accept_prompts, align, generate_prompts, prompt_coverage
    from harness.api.worldatlas import export_worldatlas
    from harness.attest.result import Result
    from harness.errors import HarnessError

__version__ = "0.2.0"
__all__ = [
    "HarnessError",
    "Options",
    "Result",
    "Scorer",
    "accept_prompts",
    "align",
    "bind",
    "check_published",
    "compare",
    "evaluate",
    "export",
    "export_worldatlas",
    "generate_prompts",
    "leaderboard",
    "mask",
    "merge",
    "prompt_coverage",
    "reproduce",
    "submit",
    "suite_videos",
    "upgrade",
    "validate",
    "verify",
]

_HOMES = {
    "harness.api.preparing": ("bind", "mask"),
    "harness.api.boards": ("leaderboard", "submit"),
    "harness.api.exporting": ("export",),
    "harness.api.published": ("check_published",),
    "harness.api.reproducing": ("reproduce", "upgrade"),
    "harness.api.reading": ("merge", "verify"),
    "harness.api.comparing": ("compare",),
    "harness.api.running": ("Options", "evaluate", "suite_videos", "validate"),
    "harness.api.scorer": ("Scorer",),
    "harness.api.studies": ("accept_prompts", "align", "generate_prompts", "prompt_coverage"),
    "harness.api.worldatlas": ("export_worldatlas",),
    "harness.errors": ("HarnessError",),
    "harness.attest.result": ("Result",),
}


def __getattr__(name: str) -> Any:
    """Each name is imported on first use, so that `--help` and the decoder process start at once."""
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(module), name)
    raise AttributeError(f"module 'harness' has no attribute {name!r}")

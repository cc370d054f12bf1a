"""Where shipped files and the user's own files live."""

import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).parent
_APPLICATION = "worldatlas-harness"


def shipped(name: str) -> Path:
    """A top-level file or folder of the project: inside the package when installed, else in the checkout."""
    packaged = PACKAGE / "_shipped"
    return (packaged if packaged.is_dir() else PACKAGE.parent) / name


def _under_home(name: str, default: Path) -> Path:
    return Path(os.environ.get("HARNESS_HOME") or default).expanduser().absolute() / name


def weights_folder() -> Path:
    return _under_home("weights", platformdirs.user_data_path(_APPLICATION))


def cache_folder() -> Path:
    return _under_home("cache", platformdirs.user_cache_path(_APPLICATION))


def keys_folder() -> Path:
    return _under_home("keys", platformdirs.user_config_path(_APPLICATION))

"""Where shipped files and the user's own files live."""

import os
from pathlib import Path

PACKAGE = Path(__file__).parent
_APPLICATION = "worldatlas-harness"


def shipped(name: str) -> Path:
    """A top-level file or folder of the project: inside the package when installed, else in the checkout."""
    packaged = PACKAGE / "_shipped"
    return (packaged if packaged.is_dir() else PACKAGE.parent) / name


def _users_own(name: str, kind: str) -> Path:
    """`kind` names the platform's place for it, which counts unless HARNESS_HOME is set."""
    import platformdirs  # Reading a protocol need not wait for it.

    home = os.environ.get("HARNESS_HOME") or getattr(platformdirs.PlatformDirs(_APPLICATION), kind)
    return Path(home).expanduser().absolute() / name


def weights_folder() -> Path:
    return _users_own("weights", "user_data_path")


def cache_folder() -> Path:
    return _users_own("cache", "user_cache_path")


def keys_folder() -> Path:
    return _users_own("keys", "user_config_path")

"""Files of the Hugging Face hub: their addresses, and their places in the hub's own cache."""

import re
from pathlib import Path

from harness.protocol.definition import Source
from harness.weights.transfer import TIMEOUT_SECONDS, DownloadError, Request, first_line


def request_for(source: Source) -> Request:
    """It follows the user's `HF_ENDPOINT`, token and time-out."""
    from huggingface_hub import constants, get_token, hf_hub_url

    if not _is_well_formed(source):
        raise DownloadError("that is not the name of a file on the hub")
    url = hf_hub_url(str(source.hub), source.file, revision=source.revision)
    token = None if constants.HF_HUB_DISABLE_IMPLICIT_TOKEN else get_token()
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return Request(url, headers, max(TIMEOUT_SECONDS, constants.HF_HUB_DOWNLOAD_TIMEOUT))


def cached_copy(source: Source) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    if source.archive_member or not _is_well_formed(source):
        return None
    found = try_to_load_from_cache(str(source.hub), source.file, revision=source.revision)
    return Path(found) if isinstance(found, str) else None


def place_in_cache(source: Source) -> Path | None:
    """Where the hub's cache keeps the file. That is known ahead only if the revision is a commit."""
    if not _is_well_formed(source) or not re.fullmatch("[0-9a-f]{40}", source.revision or ""):
        return None
    repository = f"models--{str(source.hub).replace('/', '--')}"
    return cache_folder() / repository / "snapshots" / str(source.revision) / source.file


def cache_folder() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE)


def download_with_client(source: Source) -> Path:
    """The hub's own client retries and resumes too, but it drops an unfinished file when the process ends."""
    from huggingface_hub import hf_hub_download

    damaged = cached_copy(source) is not None
    try:
        path = hf_hub_download(str(source.hub), source.file, revision=source.revision, force_download=damaged)
    except Exception as error:  # The client raises its own, its HTTP library's and the system's errors.
        raise DownloadError(first_line(error.__cause__ or error)) from None
    return Path(path)


def _is_well_formed(source: Source) -> bool:
    """Protocols come from strangers, and these names become a path that must stay inside the cache."""
    from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

    try:
        validate_repo_id(source.hub or "")
    except ValueError:
        return False
    parts = f"{source.revision or 'main'}/{source.file}".split("/")
    return all(part.strip(". ") and not re.search(r"[\\:\0]", part) for part in parts)

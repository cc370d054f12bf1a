"""The user's signing key, and the public keys that they trust."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from msgspec import Meta

from harness.errors import InputError, UnavailableError
from harness.files import Record, pretty_json, read_document, sha256_bytes, write_atomically
from harness.locations import keys_folder

Role = Literal["submitter", "auditor"]
OWN_KEY_NAME = "your own key"


class TrustedKey(Record, frozen=True):
    name: str
    public_key: Annotated[str, Meta(pattern="^[0-9a-f]{64}$", max_length=64)]  # the raw Ed25519 key
    roles: list[Role] = msgspec.field(default_factory=lambda: ["submitter"])
    revoked: bool = False

    @property
    def keyid(self) -> str:
        return sha256_bytes(bytes.fromhex(self.public_key))

    def pem(self) -> bytes:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(self.public_key))
        return key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)


class TrustFile(msgspec.Struct):
    """Other fields are let through, so that a benchmark definition serves as one."""

    keys: list[TrustedKey]


def private_key_path() -> Path:
    return keys_folder() / "signing-key.pem"


def _own_trust_file() -> Path:
    return keys_folder() / "trusted.json"


def signing_key() -> Ed25519PrivateKey:
    """Made on first use, readable by its owner alone."""
    path = private_key_path()
    if not path.exists():
        from filelock import FileLock

        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(
            path.with_name(".lock"), mode=0o600
        ):  # the shards of a first run must end up with one key
            if not path.exists():
                pem = Ed25519PrivateKey.generate().private_bytes(
                    serialization.Encoding.PEM,
                    serialization.PrivateFormat.PKCS8,
                    serialization.NoEncryption(),
                )
                write_atomically(path, pem, mode=0o600)
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise UnavailableError(
            f"{path} is not an unencrypted Ed25519 private key; restore it, or move it away"
        )
    return key


def own_key(name: str = OWN_KEY_NAME, roles: Sequence[Role] = ("submitter", "auditor")) -> TrustedKey:
    return TrustedKey(name, signing_key().public_key().public_bytes_raw().hex(), list(roles))


def read_trust_file(path: Path) -> list[TrustedKey]:
    return read_document(path, TrustFile, "a trust file (see `harness keys export`)").keys


def saved_keys() -> list[TrustedKey]:
    return read_trust_file(_own_trust_file()) if _own_trust_file().exists() else []


def trusted_keys(trust_files: Iterable[Path] = ()) -> list[TrustedKey]:
    """The keys that the user saved, those in the files, and their own. A key that comes with a result is never read."""
    own = [own_key()] if private_key_path().exists() else []
    return [*saved_keys(), *(key for path in trust_files for key in read_trust_file(path)), *own]


def save_keys(keys: Iterable[TrustedKey]) -> None:
    """Add to the user's trust file, or update it. A revocation is never undone."""
    saved = {key.keyid: key for key in saved_keys()}
    saved |= {key.keyid: key for key in keys if not (key.keyid in saved and saved[key.keyid].revoked)}
    write_atomically(_own_trust_file(), pretty_json(TrustFile(list(saved.values()))))


def revoke(keyid: str) -> TrustedKey:
    matches = {key.keyid: key for key in trusted_keys() if key.keyid.startswith(keyid)}
    if len(matches) != 1:
        raise InputError(f"{len(matches)} trusted keys have an id that starts with {keyid}")
    (key,) = matches.values()
    save_keys([msgspec.structs.replace(key, revoked=True)])
    return key

"""An in-toto statement over a folder's files, in a DSSE envelope signed with Ed25519."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import UnverifiedSignatureError
from securesystemslib.signer import CryptoSigner, Signature, SSlibKey

from harness.attest.keys import TrustedKey, own_key, signing_key
from harness.errors import VerificationError, raise_if_machine_fault
from harness.files import (
    MAX_DOCUMENT_BYTES,
    Record,
    Sha256,
    is_inside,
    pretty_json,
    read_bounded,
    read_document,
    sha256_bytes,
)
from harness.locations import PACKAGE
from harness.schema import Schema

PAYLOAD_TYPE = "application/vnd.in-toto+json"
MAX_SUBJECT_BYTES = 2 << 30
Kind = Literal["result", "audit"]
FORMAT = 2  # of both kinds. Every earlier one is read too.


class _Digest(Record, frozen=True):
    sha256: Sha256


class _Subject(Record, frozen=True):
    name: str
    digest: _Digest


class Statement(Record, frozen=True, rename={"kind": "_type", "predicate_type": "predicateType"}):
    kind: Literal["https://in-toto.io/Statement/v1"]
    subject: list[_Subject]
    predicate_type: str
    predicate: dict[str, Any]


class _StoredSignature(Record, frozen=True):
    keyid: str
    sig: bytes


class _StoredEnvelope(Record, frozen=True, rename="camel"):
    payload: bytes
    payload_type: str
    signatures: list[_StoredSignature]


class Opened(NamedTuple):
    statement: Statement
    signer: TrustedKey
    digest: str  # of the statement
    format: int


def _predicate_type(kind: Kind, version: int) -> str:
    return f"urn:worldatlas-harness:{kind}:v{version}"


def _as_sslib(key: TrustedKey) -> SSlibKey:
    return SSlibKey(key.keyid, "ed25519", "ed25519", {"public": key.public_key})


def sign(files: Mapping[str, bytes], kind: Kind, predicate: Record) -> bytes:
    """The envelope's file, under the user's key."""
    subjects = [_Subject(name, _Digest(sha256_bytes(files[name]))) for name in sorted(files)]
    statement = Statement(
        "https://in-toto.io/Statement/v1",
        subjects,
        _predicate_type(kind, FORMAT),
        msgspec.to_builtins(predicate),
    )
    envelope = Envelope(msgspec.json.encode(statement, order="sorted"), PAYLOAD_TYPE, {})
    envelope.sign(CryptoSigner(signing_key(), _as_sslib(own_key())))
    return pretty_json(envelope.to_dict())


def open_envelope(path: Path, kind: Kind, keys: Sequence[TrustedKey]) -> Opened:
    """The stored bytes are verified before they are parsed."""
    try:
        stored = msgspec.json.decode(read_bounded(path, MAX_DOCUMENT_BYTES), type=_StoredEnvelope)
        signer = _trusted_signer(stored, keys)
        if stored.payload_type != PAYLOAD_TYPE:
            raise ValueError(f"its payload type is not {PAYLOAD_TYPE}")
        statement = msgspec.json.decode(stored.payload, type=Statement)
        formats = {_predicate_type(kind, version): version for version in range(1, FORMAT + 1)}
        if not (version := formats.get(statement.predicate_type)):
            raise ValueError(f"its predicate type is {statement.predicate_type}, not {' or '.join(formats)}")
        if problems := Schema(schema_path(kind, version).read_bytes()).problems(statement.predicate):
            raise ValueError("; ".join(problems))
    except (OSError, ValueError, RecursionError) as error:
        raise_if_machine_fault(error, f"read {path}")
        raise VerificationError(f"{path.name}: {getattr(error, 'strerror', error)}") from None
    return Opened(statement, signer, sha256_bytes(stored.payload), version)


def schema_path(kind: Kind, version: int) -> Path:
    return PACKAGE / "attest" / "schemas" / f"{kind}-v{version}.schema.json"


def _trusted_signer(stored: _StoredEnvelope, keys: Sequence[TrustedKey]) -> TrustedKey:
    signed_bytes = Envelope(stored.payload, stored.payload_type, {}).pae()
    refusal = "it has no signature"
    for signature in stored.signatures:
        entries = [key for key in keys if key.keyid == signature.keyid]
        if not entries:
            refusal = f"it is signed by {signature.keyid!r}, which is not a trusted key; see --trust"
        elif any(key.revoked for key in entries):
            refusal = f"it is signed by {signature.keyid}, which is revoked"
        else:
            try:
                _as_sslib(entries[0]).verify_signature(
                    Signature(signature.keyid, signature.sig.hex()), signed_bytes
                )
            except UnverifiedSignatureError:
                raise ValueError("the signature does not match: the manifest has been changed") from None
            roles = sorted({role for key in entries for role in key.roles})
            return msgspec.structs.replace(entries[0], roles=roles)
    raise ValueError(refusal)


def read_subjects(folder: Path, statement: Statement, required: Sequence[str]) -> dict[str, bytes]:
    """Each signed file, read once: what is hashed is what is then parsed."""
    files = {subject.name: _read_subject(folder, subject) for subject in statement.subject}
    if unsigned := [name for name in required if name not in files]:
        raise VerificationError(f"the signature does not cover {', '.join(unsigned)}")
    return files


def _read_subject(folder: Path, subject: _Subject) -> bytes:
    if not is_inside(subject.name):
        raise VerificationError(f"the signed file {subject.name!r} lies outside the folder")
    try:
        content = read_bounded(folder / subject.name, MAX_SUBJECT_BYTES)
    except OSError as error:
        raise_if_machine_fault(error, f"read {folder / subject.name}")
        raise VerificationError(f"{subject.name}: {error.strerror}") from None
    if sha256_bytes(content) != subject.digest.sha256:
        raise VerificationError(f"{subject.name} has changed since it was signed")
    return content


def unchanged_subjects(envelope: Path) -> list[str]:
    """The files beside an envelope that are as it lists them, whoever signed it."""
    stored = read_document(envelope, _StoredEnvelope, "a signed manifest")
    names = []
    with suppress(ValueError, RecursionError):
        for subject in msgspec.json.decode(stored.payload, type=Statement).subject:
            with suppress(VerificationError):
                _read_subject(envelope.parent, subject)
                names.append(subject.name)
    return names

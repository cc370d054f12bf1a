"""A protocol folder, read once so that the bytes that are hashed are the bytes that are used."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import yaml

from harness.errors import InputError, raise_if_machine_fault
from harness.files import checksum_listing, read_bounded, sha256_bytes, sha256_json
from harness.protocol.conversion import to_format_2
from harness.protocol.definition import Definition, ProtocolId, Weight

if TYPE_CHECKING:
    from harness.schema import Schema

DEFINITION_FILE = "protocol.yaml"
MAX_FILES = 100
MAX_FILE_BYTES = 1 << 20
MAX_YAML_NODES = 100_000
MAX_YAML_DEPTH = 32


class Protocol:
    def __init__(self, files: Mapping[str, bytes], origin: str, is_shipped: bool = False) -> None:
        """`origin` names the folder in messages. A shipped one is held to its digest, and needs fewer checks."""
        self.files = dict(files)
        self.digest = digest_of(files)
        self._origin = origin
        with self._reading(DEFINITION_FILE) as text:
            if not is_shipped:
                _check_bounds(text)
            self.definition = msgspec.convert(yaml.load(text, _StrictLoader), Definition)
            if not is_shipped:
                sha256_json(self.definition)  # refuses what JSON cannot hold, such as .nan
                _ = self.case_schema, self.row_schema
        self.name = self.definition.name
        # `definition` is what the file says. The rest is the same for either format.
        converted = to_format_2(self.definition)
        self.metrics = converted.metrics
        self.total_labels = converted.total_labels
        self.videos_named_by_prompt = converted.videos_named_by_prompt
        self.separate_by = converted.separate_by
        self.scores_prompts = any("prompt" in metric.reads for metric in self.metrics.values())
        self.id = ProtocolId(self.name, self.digest)

    @cached_property
    def case_schema(self) -> "Schema":
        return self._schema("schemas/case.schema.json")

    @cached_property
    def row_schema(self) -> "Schema":
        return self._schema("schemas/row.schema.json")

    @property
    def is_draft(self) -> bool:
        return any(weight.sha256 is None for weight in self.definition.weights.values())

    def weights_for(self, metrics: Iterable[str]) -> dict[str, Weight]:
        """The weights that these metrics need, by role."""
        names = {name for metric in metrics for name in (metric, self.metrics[metric].needs) if name}
        roles = {role for name in names for role in self.metrics[name].networks.values()}
        roles |= {part for role in roles for part in self.definition.weights[role].parts.values()}
        return {role: self.definition.weights[role] for role in sorted(roles)}

    def _schema(self, name: str) -> "Schema":
        from harness.schema import Schema  # A list of protocols need not wait for the validator.

        with self._reading(name) as text:
            return Schema(text)

    @contextmanager
    def _reading(self, name: str) -> Iterator[bytes]:
        """The file's content. Whatever goes wrong in the block is that file's fault."""
        if name not in self.files:
            raise InputError(f"{self._origin} is not a protocol: it has no {name}")
        try:
            yield self.files[name]
        except (ValueError, TypeError, KeyError, RecursionError, yaml.YAMLError) as error:
            raise InputError(f"{self._origin}/{name}: {error}") from None


def digest_of(files: Mapping[str, bytes]) -> str:
    return sha256_bytes(checksum_listing({name: sha256_bytes(content) for name, content in files.items()}))


def read_files(folder: Path) -> dict[str, bytes]:
    """Every file but the hidden ones, which file managers and editors leave behind."""
    if not (folder / DEFINITION_FILE).is_file():
        raise InputError(f"{folder} is not a protocol: it has no {DEFINITION_FILE}")
    files = {}
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (Path(parent, name) for name in names if not name.startswith(".")):
            try:
                files[path.relative_to(folder).as_posix()] = read_bounded(path, MAX_FILE_BYTES)
            except OSError as error:
                raise_if_machine_fault(error, f"read {path}")
                raise InputError(f"{path}: {error.strerror}") from None
            if len(files) > MAX_FILES:
                raise InputError(f"{folder}: a protocol holds at most {MAX_FILES} files")
    return files


def read_protocol(folder: Path, is_shipped: bool = False) -> Protocol:
    return Protocol(read_files(folder), str(folder), is_shipped)


class _StrictLoader(yaml.CSafeLoader):
    """Refuses a repeated key, where YAML's default would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:  # type: ignore[type-arg]
        seen = set()
        for key, _ in node.value:
            if key.value in seen:
                raise ValueError(f"line {key.start_mark.line + 1}: the key {key.value} is repeated")
            seen.add(key.value)
        return super().construct_mapping(node, deep)


def _check_bounds(text: bytes) -> None:
    """Results carry protocols from strangers. Aliases could expand without bound."""
    depth = 0
    for count, event in enumerate(yaml.parse(text, yaml.CSafeLoader)):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if isinstance(event, yaml.AliasEvent):
            raise ValueError("YAML aliases are not allowed; write the value out")
        if depth > MAX_YAML_DEPTH or count > MAX_YAML_NODES:
            raise ValueError("too large or too deeply nested")

"""JSON Schema checks that name the field at fault."""

from typing import Any

import jsonschema_rs
import msgspec

_MAX_MESSAGE = 300


class Schema:
    def __init__(self, text: bytes) -> None:
        """Raises ValueError for an invalid schema, or one that refers to another file or address."""
        document = msgspec.json.decode(text, type=dict[str, Any])
        self._validator = jsonschema_rs.validator_for(
            document, offline=True, pattern_options=jsonschema_rs.RegexOptions()
        )

    def problems(self, value: Any) -> list[str]:
        if self._validator.is_valid(value):
            return []
        return [_describe(error) for error in self._validator.iter_errors(value)]


def _describe(error: jsonschema_rs.ValidationError) -> str:
    field = ".".join(map(str, error.instance_path))
    message = error.message[:_MAX_MESSAGE]
    return f"field {field}: {message}" if field else message

"""BERT's tokeniser as transformers 4.33.2 has it. This runs in the second environment."""

from collections.abc import Callable
from typing import Any

from transformers import BertTokenizer


def load(vocabulary: str) -> Callable[..., Any]:
    tokenizer = BertTokenizer(vocabulary)
    return lambda texts, sequences: [
        tokenizer(texts).input_ids,
        tokenizer.batch_decode(sequences, skip_special_tokens=True),
    ]

"""BERT's uncased word pieces, in and out."""

from collections.abc import Iterable
from typing import cast

from tokenizers.implementations import BertWordPieceTokenizer

_SPECIAL = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")
# These are transformers' rules, in its order. The decoder of `tokenizers` has other rules, and applies them to
# one piece at a time, so it writes "cat ' s" where transformers writes "cat's".
_TIDIED = (" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're")


class WordPieces:
    """The tokeniser for the bytes of a `vocab.txt`, which has one piece on each line."""

    def __init__(self, vocabulary: bytes) -> None:
        pieces = vocabulary.decode().rstrip("\n").split("\n")
        self._tokenizer = BertWordPieceTokenizer({piece: number for number, piece in enumerate(pieces)})
        self._ordinary = {number: piece for number, piece in enumerate(pieces) if piece not in _SPECIAL}

    def __len__(self) -> int:
        return cast(int, self._tokenizer.get_vocab_size())

    def encode(self, text: str) -> list[int]:
        """The text's tokens, between the start token [CLS] and the end token [SEP]."""
        return cast(list[int], self._tokenizer.encode(text).ids)

    def decode(self, tokens: Iterable[int]) -> str:
        """The text as transformers 4.33.2 writes it, without special tokens.

        A network's own tokens, which are numbered after the vocabulary, count as special.
        """
        pieces = (self._ordinary[token] for token in tokens if token in self._ordinary)
        text = " ".join(pieces).replace(" ##", "")
        for spaced in _TIDIED:
            text = text.replace(spaced, spaced.strip())
        return text

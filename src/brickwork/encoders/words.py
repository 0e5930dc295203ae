"""Matching images with words, by an encoder that has a text side."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from brickwork.base.advice import option
from brickwork.base.errors import BrickworkError
from brickwork.base.tracing import softmax, squared_length
from brickwork.encoders import checkpoints, known
from brickwork.encoders.encoder import Encoder

_PHRASE = "this is a photo of {}."  # In lower case, as SigLIP 2 was trained.
_TOKENS = 64
_LEAST_LOGIT = -4.5  # An image that scores lower with every word fits none.


class Words:
    def __init__(self, encoder: Encoder, words: Sequence[str]) -> None:
        name = encoder.identity.name
        if name not in known.KNOWN or not known.KNOWN[name].has_words:
            raise BrickworkError(
                "unsuitable_encoder",
                f"The encoder {name} does not know words. Leave {option('encoder')} out, or give best.",
                encoder=name,
            )
        from brickwork.encoders import torch_backbone

        phrases = [_PHRASE.format(word.lower()) for word in words]
        tokeniser = checkpoints.find_tokeniser(name, Path(encoder.origin))
        self._texts, self._scale, self._bias = torch_backbone.encode_texts(
            Path(encoder.origin), tokeniser, phrases, _TOKENS
        )

    def __call__(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each word's probability, and a remoteness that is above 1 where none fits."""
        pooled = vectors[:, : self._texts.shape[1]]  # The model's own pooled output comes first.
        logits = self._scale * (pooled @ self._texts.T) / np.sqrt(squared_length(pooled))[:, None] + self._bias
        return softmax(logits), np.logaddexp(0, -logits.max(1)) / -_LEAST_LOGIT

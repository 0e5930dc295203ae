"""Matching images with words, by an encoder that has a text half."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from brickwork.base import BrickworkError, option
from brickwork.base.tracing import softmax
from brickwork.encoders import table
from brickwork.encoders.encoder import Encoder
from brickwork.encoders.fetching import checkpoints, downloading
from brickwork.encoders.networks.families import SiglipText
from brickwork.encoders.networks.pooling import unit

_PHRASE = "this is a photo of {}."  # In lower case, as SigLIP 2 was trained.
_LEAST_LOGIT = -4.5  # An image that scores lower with every word fits none.


class Words:
    def __init__(self, encoder: Encoder, words: Sequence[str]) -> None:
        from tokenizers import Tokenizer

        name = encoder.identity.name
        row = table.ROWS.get(name)
        if row is None or not row.text_files:
            message = f"The encoder {name} does not know words. Leave {option('encoder')} out, or give best."
            raise BrickworkError("unsuitable_encoder", message, encoder=name)
        image_folder = Path(encoder.origin)
        folder = downloading.fetch(row, row.text_files, local_copy=image_folder)
        self._model = SiglipText(checkpoints.read_json(image_folder / "config.json"), folder / "text.safetensors")
        tokeniser = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokeniser.enable_padding(length=self._model.length)
        tokeniser.enable_truncation(self._model.length)
        phrases = tokeniser.encode_batch([_PHRASE.format(word.lower()) for word in words])
        self.vectors = unit(np.concatenate([self._model(np.array([phrase.ids])) for phrase in phrases]))

    def __call__(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each word's probability, and a remoteness that is above 1 where none fits."""
        pooled = unit(vectors[:, : self.vectors.shape[1]])  # The model's own pooled output comes first.
        logits = self._model.scale * (pooled @ self.vectors.T) + self._model.bias
        return softmax(logits), np.logaddexp(0, -logits.max(1)) / -_LEAST_LOGIT

"""Matching images with words, by an encoder that has a text half."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from brickwork.base import BrickworkError, option, workers
from brickwork.base.tracing import softmax
from brickwork.encoders import table
from brickwork.encoders.encoder import Encoder
from brickwork.encoders.fetching import checkpoints, downloading
from brickwork.encoders.networks.families import SiglipText
from brickwork.encoders.networks.pooling import unit

_PHRASE = "this is a photo of {}."  # In lower case, as SigLIP 2 was trained.
_LENGTH = 64  # Tokens.
_TOKEN_TABLE = "text_model.embeddings.token_embedding.weight"
_MOST_ROWS = 1000  # Of that. Each is a request, so for more, the whole is fetched.
_LEAST_LOGIT = -4.5  # An image that scores lower with every word fits none.


class Words:
    def __init__(self, encoder: Encoder, words: Sequence[str]) -> None:
        from tokenizers import Tokenizer

        name, image_folder = encoder.identity.name, Path(encoder.origin)
        row = table.ROWS.get(name)
        if row is None or row.text is None:
            message = f"The encoder {name} does not know words. Leave {option('encoder')} out, or give best."
            raise BrickworkError("unsuitable_encoder", message, encoder=name)
        folder = downloading.fetch(row, [row.text.tokeniser], local_copy=image_folder)
        tokeniser = Tokenizer.from_file(str(folder / row.text.tokeniser.name))
        tokeniser.enable_padding(length=_LENGTH)
        tokeniser.enable_truncation(_LENGTH)
        phrases = [phrase.ids for phrase in tokeniser.encode_batch([_PHRASE.format(word.lower()) for word in words])]
        needed = set[int]().union(*phrases)
        is_whole = (folder / row.text.whole.name).is_file() or len(needed) > _MOST_ROWS
        files = [row.text.whole] if is_whole else row.text.parts
        downloading.fetch(row, files, local_copy=image_folder)
        config = checkpoints.read_json(image_folder / "config.json")
        self._model = SiglipText(config, [folder / file.name for file in files])
        tokens: Any = self._model.token_table
        if not is_whole:
            rows = downloading.tensor_rows(row, _TOKEN_TABLE, needed, image_folder)
            tokens = {number: np.frombuffer(data, "<f4") for number, data in rows.items()}

        def read(phrase: list[int]) -> np.ndarray:
            return self._model(np.array([[tokens[number] for number in phrase]]))[0]

        with workers.small_products():  # One at a time, so that a vector does not depend on the others.
            self.vectors = unit(np.array(list(workers.map_ahead(read, phrases))))

    def __call__(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each word's probability, and a remoteness that is above 1 where none fits."""
        pooled = unit(vectors[:, : self.vectors.shape[1]])  # The model's own pooled output comes first.
        logits = self._model.scale * (pooled @ self.vectors.T) + self._model.bias
        return softmax(logits), np.logaddexp(0, -logits.max(1)) / -_LEAST_LOGIT

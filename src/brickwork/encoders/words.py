"""Reading words, by an encoder that has a text half."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from brickwork.base import BrickworkError, option, workers
from brickwork.encoders import table
from brickwork.encoders.encoder import Encoder
from brickwork.encoders.fetching import checkpoints, downloading
from brickwork.encoders.networks.families import SiglipText
from brickwork.encoders.networks.pooling import unit

_PHRASE = "this is a photo of {}."  # In lower case, as SigLIP 2 was trained.
_LENGTH = 64  # Tokens.
_TOKEN_TABLE = "text_model.embeddings.token_embedding.weight"
_MOST_ROWS = 1000  # Of that. Each is a request, so for more, the whole is fetched.


def vectors_of(encoder: Encoder, words: Sequence[str]) -> np.ndarray:
    """As long as an image's, whose first half they are matched with. Their second half is zero."""
    from tokenizers import Tokenizer

    text, image_folder = text_half(encoder), Path(encoder.origin)
    row = table.ROWS[encoder.identity.name]
    folder = downloading.fetch(row, [text.tokeniser], local_copy=image_folder)
    tokeniser = Tokenizer.from_file(str(folder / text.tokeniser.name))
    tokeniser.enable_padding(length=_LENGTH)
    tokeniser.enable_truncation(_LENGTH)
    phrases = [phrase.ids for phrase in tokeniser.encode_batch([_PHRASE.format(word.lower()) for word in words])]

    needed = set[int]().union(*phrases)
    is_whole = (folder / text.whole.name).is_file() or len(needed) > _MOST_ROWS
    files = [text.whole] if is_whole else text.parts
    downloading.fetch(row, files, local_copy=image_folder)
    model = SiglipText(checkpoints.read_json(image_folder / "config.json"), [folder / file.name for file in files])
    tokens: Any = model.token_table
    if not is_whole:
        rows = downloading.tensor_rows(row, _TOKEN_TABLE, needed, image_folder)
        tokens = {number: np.frombuffer(data, "<f4") for number, data in rows.items()}

    def read(phrase: list[int]) -> np.ndarray:
        return model(np.array([[tokens[number] for number in phrase]]))[0]

    with workers.small_products():  # One at a time, so that a vector does not depend on the others.
        halves = unit(np.array(list(workers.map_ahead(read, phrases)), np.float32))
    return np.concatenate([halves, np.zeros_like(halves)], axis=1)


def text_half(encoder: Encoder) -> table.TextHalf:
    text = table.text_half_of(encoder.identity)
    if text is None:
        name = encoder.identity.name
        message = f"The encoder {name} does not know words. Start a new model, with {option('encoder', 'best')}."
        raise BrickworkError("unsuitable_encoder", message, encoder=name)
    return text

"""Apply edits to some of a batch's texts."""

import numpy as np

from ktok.batch import Batch
from ktok.cleaning.edits import Edit, edited
from ktok.format.strings import Strings


def with_edits(batch: Batch, edits: dict[int, list[Edit]]) -> Batch:
    """They are under their texts' numbers, which rise."""
    if not edits:
        return batch
    changed = Strings.of(edited(batch.content[number], some) for number, some in edits.items())
    return batch.with_texts(content=batch.content.replaced(np.array(list(edits)), changed))

"""Fill the trie and the hash tables that `ktok.native.tokenizer.lookups` reads."""

import numpy as np

from ktok.format.tensors import Array
from ktok.native.tokenizer.layout import CHILDREN, DIRECT, FIRST_HASHED, NONE, PARENT, TOKEN
from ktok.native.tokenizer.lookups import slot_of

Rows = dict[int, list[int]]


def trie_table(vocabularies: list[dict[str, int]]) -> Array:
    """A vocabulary for each root."""
    nodes = sum(len({token[:end] for token in tokens for end in range(1, len(token) + 1)}) for tokens in vocabularies)
    mask = _mask_for(nodes)
    size, rows = FIRST_HASHED + mask + 1, Rows()
    for root, tokens in enumerate(vocabularies):
        for token, number in tokens.items():
            node = size + root
            for code_point in map(ord, token):
                parent, is_first = node, node >= size
                if is_first and code_point < DIRECT:
                    node = root * DIRECT + code_point
                else:
                    node = _row_for(rows, parent, code_point, mask, FIRST_HASHED)
                if not is_first:
                    rows[parent][CHILDREN] |= 1 << (code_point & 31)
                rows.setdefault(node, [parent, code_point, NONE, 0])
            if token:
                rows[node][TOKEN] = number
    table = _filled(rows, size)
    table[table[:, PARENT] == NONE, CHILDREN] = 0
    return table


def merge_table(merges: list[tuple[int, int, int]]) -> Array:
    """From the ids of each left part, right part and result, in order of rank."""
    mask, rows = _mask_for(2 * len(merges)), Rows()  # Most lookups miss, and a sparse table ends those sooner.
    for rank, (left, right, merged) in enumerate(merges):
        rows[_row_for(rows, left, right, mask, 0)] = [left, right, merged, rank]
    return _filled(rows, mask + 1)


def _mask_for(entries: int) -> int:
    return (1 << (entries * 3 // 2 + 1).bit_length()) - 1


def _row_for(rows: Rows, first: int, second: int, mask: int, base: int) -> int:
    """The row that has this key, or else the free one where a lookup would end."""
    slot = slot_of(first, second, mask)
    while (row := rows.get(base + slot)) and (row[0] != first or row[1] != second):
        slot = (slot + 1) & mask
    return base + slot


def _filled(rows: Rows, size: int) -> Array:
    table = np.full((size, 4), NONE, np.int32)
    table[list(rows)] = np.array(list(rows.values()), np.int64).reshape(-1, 4)  # Bit 31 becomes the sign.
    return table

"""One word's symbols to ids, for each model.

Each function gets the word in `work.word[:size]`, appends to `out.ids` from `written` on, and returns the
new end. None allocates or raises: `native` runs them without Numba's runtime.
"""

from typing import Any

import numpy as np
from numba import njit

from ktok.tokenizing.kernel import layout as at

inlined = njit(_nrt=False, error_model="numpy", forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)
slot_of = inlined(at.slot_of)

# An unsigned index spares Numba its check for negative ones.
unsigned = np.uint64
NO_MERGE = 2**31 - 1
SCORE_RESET = 100_000.0


@inlined
def find(table: Any, base: int, first: int, second: int) -> int:
    """The row of a hash table that starts with these two values."""
    mask = len(table) - base - 1
    slot = slot_of(first, second, mask)
    while True:
        row = unsigned(base + slot)
        if table[row, 0] == first and table[row, 1] == second:
            return base + slot
        if table[row, 0] == at.NONE:
            return at.NONE
        slot = (slot + 1) & mask


@inlined
def first_node(trie: Any, root: int, character: int) -> int:
    if character < at.DIRECT:
        return root * at.DIRECT + character
    return find(trie, at.FIRST_HASHED, len(trie) + root, character)


@inlined
def next_node(trie: Any, node: int, character: int) -> int:
    if not trie[unsigned(node), at.CHILDREN] >> np.uint32(character) % np.uint32(31) & 1:
        return at.NONE
    return find(trie, at.FIRST_HASHED, node, character)


@inlined
def longest_match(trie: Any, root: int, characters: Any, start: int, end: int) -> tuple[int, int]:
    """The longest token at `start`, and where it ends."""
    token, token_end = at.NONE, start
    node = first_node(trie, root, characters[unsigned(start)])
    while node != at.NONE:
        start += 1
        if trie[unsigned(node), at.TOKEN] != at.NONE:
            token, token_end = trie[unsigned(node), at.TOKEN], start
        if start == end:
            break
        node = next_node(trie, node, characters[unsigned(start)])
    return token, token_end


@inlined
def note_unknown(out: Any, word: Any, start: int, end: int) -> None:
    size = out.totals[at.UNKNOWN_SIZE]
    for place in range(start, end):
        out.unknown[size + place - start] = word[place]
    out.unknown[size + end - start] = at.WORD_END
    out.totals[at.UNKNOWN_SIZE] = size + end - start + 1


@inlined
def wordpiece(tables: Any, work: Any, size: int, out: Any, written: int) -> int:
    """Take the longest piece, again and again. If one place has none, the whole word is unknown."""
    end, start, root = written, 0, at.WORD_ROOT
    while size <= tables.options[at.LONGEST_WORD]:
        token, start = longest_match(tables.trie, root, work.word, start, size)
        if token == at.NONE:
            break
        out.ids[unsigned(end)] = token
        end, root = end + 1, at.CONTINUATION_ROOT
        if start == size:
            return end
    out.ids[written] = tables.options[at.UNKNOWN_ID]
    note_unknown(out, work.word, 0, size)
    return written + 1


@inlined
def look_up_merge(merges: Any, work: Any, place: int) -> None:
    row = find(merges, 0, work.tokens[unsigned(place)], work.tokens[unsigned(place + 1)])
    work.links[unsigned(place)] = row
    work.ranks[unsigned(place)] = NO_MERGE if row == at.NONE else merges[unsigned(row), at.RANK]


@inlined
def bpe(tables: Any, work: Any, size: int, out: Any, written: int) -> int:
    """Merge the neighbours of lowest rank, the leftmost first, until none can be merged."""
    tokens, ranks, links, count = work.tokens, work.ranks, work.links, 0
    for place in range(size):
        node = first_node(tables.trie, at.WORD_ROOT, work.word[unsigned(place)])
        token = at.NONE if node == at.NONE else tables.trie[unsigned(node), at.TOKEN]
        if token == at.NONE and tables.options[at.UNKNOWN_ID] != at.NONE:
            token = tables.options[at.UNKNOWN_ID]
            note_unknown(out, work.word, place, place + 1)
        tokens[unsigned(count)] = token
        count += token != at.NONE
    for place in range(count - 1):
        look_up_merge(tables.merges, work, place)
    while count > 1:
        best, lowest = 0, NO_MERGE
        for place in range(count - 1):
            if ranks[unsigned(place)] < lowest:
                best, lowest = place, ranks[unsigned(place)]
        if lowest == NO_MERGE:
            break
        tokens[unsigned(best)] = tables.merges[unsigned(links[unsigned(best)]), at.MERGED]
        count -= 1
        for place in range(best + 1, count):
            here, after = unsigned(place), unsigned(place + 1)
            tokens[here], ranks[here], links[here] = tokens[after], ranks[after], links[after]
        for place in range(max(best - 1, 0), min(best + 1, count - 1)):
            look_up_merge(tables.merges, work, place)
    for place in range(count):
        out.ids[unsigned(written + place)] = tokens[unsigned(place)]
    return written + count


@inlined
def offer(work: Any, start: int, end: int, token: int, score: float, single_precision: bool) -> None:
    """Keep this piece as the way to reach `end` if it beats the best so far. A tie keeps the earlier."""
    total = work.best[unsigned(start)] + score
    if single_precision:
        total = np.float32(total)
    if total > work.best[unsigned(end)]:
        work.best[unsigned(end)], work.links[unsigned(end)], work.tokens[unsigned(end)] = total, start, token


@inlined
def unigram(tables: Any, work: Any, size: int, out: Any, written: int) -> int:
    """Find the pieces with the best total score. Unknown characters that touch give one token.

    `tokenizers` scores each word from zero in float64. SentencePiece carries a float32 total through the
    text, in `work.best[0]`, and its rounding settles ties, so the same is done here.
    """
    trie, best, unknown = tables.trie, work.best, tables.options[at.UNKNOWN_ID]
    carries = tables.options[at.IS_SENTENCEPIECE] != 0
    for place in range(1, size + 1):
        best[unsigned(place)] = -np.inf
    for start in range(size):
        so_far = best[unsigned(start)]
        if carries and abs(so_far) > SCORE_RESET:
            for place in range(start, size + 1):
                best[place] = np.float32(best[place] - so_far)
        node, end = first_node(trie, at.WORD_ROOT, work.word[unsigned(start)]), start + 1
        if node == at.NONE or trie[unsigned(node), at.TOKEN] == at.NONE:
            offer(work, start, end, unknown, tables.scores[len(tables.scores) - 1], carries)
        while node != at.NONE:
            token = trie[unsigned(node), at.TOKEN]
            if token != at.NONE:
                offer(work, start, end, token, tables.scores[unsigned(token)], carries)
            node = next_node(trie, node, work.word[unsigned(end)]) if end < size else at.NONE
            end += 1
    best[0] = best[unsigned(size)] if carries else 0.0

    count, end = 0, size
    while end > 0:
        token, start = work.tokens[unsigned(end)], work.links[unsigned(end)]
        if token == unknown:
            while start > 0 and work.tokens[start] == unknown:
                start = work.links[start]
            note_unknown(out, work.word, start, end)
        work.ranks[unsigned(count)] = token
        count, end = count + 1, start
    for place in range(count):
        out.ids[unsigned(written + place)] = work.ranks[unsigned(count - 1 - place)]
    return written + count

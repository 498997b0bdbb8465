"""Texts to ids, a run at a time.

Invariant: a text's ids are those of its runs and added tokens laid end to end, and a run's depend only on its
bytes and on whether it comes first. So a run that was seen before comes from the memo, and one that the tables
cannot settle is deferred to the reference while the rest of the text stays here. SentencePiece is the exception to
both: its score runs through the text.
"""

from ktok.native.buffers import BLOCK, Int64s, Text
from ktok.native.kernel import Kernel
from ktok.native.memo import (
    FIRST_VALUE,
    MISSED,
    MOST_VALUES,
    QUEUE_LENGTH,
    ROW,
    WORD_END,
    WORD_START,
    Memo,
    claim,
    enqueue,
    recall,
)
from ktok.native.primitives import bytes_between, lowest_bit
from ktok.native.tokenizer import bpe, byte_fallback, byte_level, unigram, word_level, wordpiece
from ktok.native.tokenizer.layout import (
    ADDED_BANDS,
    ADDED_ROOT,
    DEFERRED,
    END,
    FIRST,
    FROM,
    FULL,
    ID,
    ID_BITS,
    LAST,
    PLACE,
    PLACE_BITS,
    RUN_TO_REFERENCE,
    START,
    STARTS_WORD,
    TEXT,
    TEXT_TO_REFERENCE,
    TO,
    UNKNOWNS,
    Output,
    Scratch,
    Stretches,
    Tables,
)
from ktok.native.tokenizer.words import encode_run, encode_word, end_of_run, read_symbols
from ktok.native.trie import DIRECT, NONE, VALUE, next_node

BANDS = len(ADDED_BANDS)
ID_MASK, PLACE_MASK = (1 << ID_BITS) - 1, (1 << PLACE_BITS) - 1


def next_added_token(tables: Tables, text: Text, start: int, end: int) -> tuple[int, int, int]:
    """The leftmost and then longest: its start, its end and its id. If there is none, both are `end`."""
    bounds = tables.added_starts
    for block in range(start, end, BLOCK):
        candidates = 0
        for band in range(BANDS):
            candidates |= bytes_between(text, block, bounds[2 * band], bounds[2 * band + 1])
        while candidates:
            first = block + lowest_bit(candidates)
            candidates &= candidates - 1
            token, token_end, place = NONE, first, first
            node = ADDED_ROOT * DIRECT + text[first]
            while node != NONE and place < end:
                place += 1
                if tables.trie[node, VALUE] != NONE:
                    token, token_end = tables.trie[node, VALUE], place
                node = next_node(tables.trie, node, text[place]) if place < end else NONE
            if token != NONE:
                return first, token_end, token
    return end, end, NONE


def note(stretches: Stretches, row: int, number: int, start: int, end: int, place: int) -> int:
    """Returns the new number of rows. It goes on counting when they are full, which the caller then sees."""
    if row < len(stretches):
        stretches[row, TEXT], stretches[row, PLACE] = number, place
        stretches[row, FROM], stretches[row, TO] = start, end
    return row + 1


def write_token(tables: Tables, out: Output, number: int, written: int, token: int, start: int, end: int) -> None:
    out.ids[written] = token
    if len(out.spans):
        out.spans[written, 0], out.spans[written, 1] = start, end
    if token == tables.unknown_id:
        out.totals[UNKNOWNS] = note(out.unknowns, out.totals[UNKNOWNS], number, start, end, written)


def write_recalled(memo: Memo, turn: int, count: int, out: Output, written: int) -> int:
    if written + MOST_VALUES > len(out.ids):
        return FULL
    row, start = memo.queue[turn, ROW], memo.queue[turn, WORD_START]
    for value in range(MOST_VALUES):  # Copying a fixed number is faster than stopping at `count`.
        out.ids[written + value] = memo.values[row, FIRST_VALUE + value] & ID_MASK
    if len(out.spans):
        for value in range(MOST_VALUES):
            places = memo.values[row, FIRST_VALUE + value] >> ID_BITS
            out.spans[written + value, 0] = start + (places & PLACE_MASK)
            out.spans[written + value, 1] = start + (places >> PLACE_BITS & PLACE_MASK)
    if len(out.words):
        for value in range(MOST_VALUES):
            out.words[written + value] = memo.values[row, FIRST_VALUE + value] < 0
    return written + count


def starts_word(scratch: Scratch, token: int) -> int:
    first = scratch.tokens[token, FIRST]
    shares_symbol = token > 0 and scratch.tokens[token - 1, FIRST] == first
    return 0 if shares_symbol else scratch.symbols[first, STARTS_WORD]


def memorize(scratch: Scratch, count: int, memo: Memo, turn: int) -> None:
    if claim(memo, turn, count):
        row, start = memo.queue[turn, ROW], memo.queue[turn, WORD_START]
        for token in range(count):
            first, last = scratch.tokens[token, FIRST], scratch.tokens[token, LAST]
            places = (scratch.symbols[last, END] - start) << PLACE_BITS | (scratch.symbols[first, START] - start)
            places |= starts_word(scratch, token) << 2 * PLACE_BITS
            memo.values[row, FIRST_VALUE + token] = places << ID_BITS | scratch.tokens[token, ID]


def write_encoded(tables: Tables, scratch: Scratch, count: int, out: Output, number: int, written: int) -> int:
    if written + count > len(out.ids):
        return FULL
    for token in range(count):
        start = scratch.symbols[scratch.tokens[token, FIRST], START]
        end = scratch.symbols[scratch.tokens[token, LAST], END]
        write_token(tables, out, number, written + token, scratch.tokens[token, ID], start, end)
        if len(out.words):
            out.words[written + token] = starts_word(scratch, token)
    return written + count


def encode_stretch(
    tables: Tables,
    text: Text,
    number: int,
    first: int,
    limit: int,
    restarts: bool,
    scratch: Scratch,
    memo: Memo,
    out: Output,
    written: int,
) -> int:
    """The runs between two added tokens. Returns the new end of the ids, FULL or TEXT_TO_REFERENCE."""
    scratch.score[0], scratch.last_end[0] = 0.0, NONE
    reached, turn, queued, uses_memo = first, 0, 0, not tables.is_sentencepiece
    while written >= 0 and (turn < queued or reached < limit):
        if turn == queued:
            turn, queued = 0, 0
            while queued < QUEUE_LENGTH and reached < limit:
                start, reached = reached, end_of_run(tables, text, reached, limit)
                enqueue(memo, queued, text, start, reached, restarts and start == first)
                queued += 1
        start, end = memo.queue[turn, WORD_START], memo.queue[turn, WORD_END]
        count = recall(memo, turn) if uses_memo else MISSED
        if count != MISSED:
            written = write_recalled(memo, turn, count, out, written)
        else:
            count, lost, has_offsets = encode_run(tables, text, start, end, restarts and start == first, scratch)
            unknowns = out.totals[UNKNOWNS]
            # With no unknown token, a whole word may vanish, and yet it has a word id.
            may_lose_word = len(out.words) > 0 and tables.unknown_id == NONE and (lost > 0 or count < 0)
            if count == RUN_TO_REFERENCE and not may_lose_word:
                out.totals[DEFERRED] = note(out.deferred, out.totals[DEFERRED], number, start, end, written)
            elif count == TEXT_TO_REFERENCE or may_lose_word:
                written = TEXT_TO_REFERENCE
            else:
                written = write_encoded(tables, scratch, count, out, number, written)
                out.dropped[number] += lost
                has_unknown = out.totals[UNKNOWNS] > unknowns
                if not has_offsets and (has_unknown or len(out.spans) > 0):
                    written = TEXT_TO_REFERENCE
                elif uses_memo and has_offsets and not has_unknown and lost == 0 and written != FULL:
                    memorize(scratch, count, memo, turn)
        turn += 1
    return written


def encode_texts(tables: Tables, text: Text, offsets: Int64s, scratch: Scratch, memo: Memo, out: Output) -> int:
    """Returns the number of ids, or FULL."""
    written = 0
    for number in range(len(offsets) - 1):
        start, end = offsets[number], offsets[number + 1]
        before, unknowns, deferred = written, out.totals[UNKNOWNS], out.totals[DEFERRED]
        out.dropped[number] = 0
        while start < end and written >= 0:
            token_start, token_end, token = next_added_token(tables, text, start, end)
            restarts = start == offsets[number] or tables.restarts_after_added == 1
            first = written
            written = encode_stretch(tables, text, number, start, token_start, restarts, scratch, memo, out, written)
            if len(out.words) and written > first:
                out.words[first] = 1
            if token == TEXT_TO_REFERENCE:
                written = TEXT_TO_REFERENCE
            elif token != NONE and written == len(out.ids):
                written = FULL
            elif token != NONE and written >= 0:
                write_token(tables, out, number, written, token, token_start, token_end)
                if len(out.words):
                    out.words[written] = 1
                written += 1
            start = token_end
        if written == TEXT_TO_REFERENCE:
            written, out.totals[UNKNOWNS], out.dropped[number] = before, unknowns, 0
            out.totals[DEFERRED] = note(out.deferred, deferred, number, offsets[number], end, written)
        if written == FULL or out.totals[UNKNOWNS] > len(out.unknowns) or out.totals[DEFERRED] > len(out.deferred):
            return FULL
        out.counts[number] = written - before
    return written


# What most kernels have in common. It can be compiled while the tokenizer is still being loaded.
SHARED = (next_added_token, write_recalled, memorize, write_encoded, enqueue, recall, end_of_run, read_symbols)
KERNELS = {
    "WordPiece": Kernel(encode_texts, ((encode_word, wordpiece.encode_word),)),
    "BPE": Kernel(encode_texts, ((encode_word, bpe.encode_word),)),
    "Unigram": Kernel(encode_texts, ((encode_word, unigram.encode_word),)),
    "WordLevel": Kernel(encode_texts, ((encode_word, word_level.encode_word),)),
    "GPT-2": Kernel(encode_texts, ((end_of_run, byte_level.end_of_gpt2_run), (encode_run, byte_level.encode_run))),
    "Llama 3": Kernel(encode_texts, ((end_of_run, byte_level.end_of_llama_run), (encode_run, byte_level.encode_run))),
    "Byte fallback": Kernel(
        encode_texts, ((end_of_run, byte_fallback.end_of_run), (encode_run, byte_fallback.encode_run))
    ),
}

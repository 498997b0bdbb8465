"""Walk the trie and probe the hash tables."""

from ktok.native.tokenizer.layout import CHILDREN, DIRECT, FIRST_HASHED, NONE, HashTable


def slot_of(first: int, second: int, mask: int) -> int:
    return ((first * 0x9E3779B1 + second * 0x85EBCA77) >> 13) & mask


def find(table: HashTable, base: int, first: int, second: int) -> int:
    """The row that starts with these two values, or NONE. The hash table starts at the row `base`."""
    mask = len(table) - base - 1
    slot = slot_of(first, second, mask)
    while table[base + slot, 0] != NONE:
        if table[base + slot, 0] == first and table[base + slot, 1] == second:
            return base + slot
        slot = (slot + 1) & mask
    return NONE


def first_node(trie: HashTable, root: int, character: int) -> int:
    if character < DIRECT:
        return root * DIRECT + character
    return find(trie, FIRST_HASHED, len(trie) + root, character)  # A root's own number lies past the table.


def next_node(trie: HashTable, node: int, character: int) -> int:
    may_have_child = trie[node, CHILDREN] >> (character & 31) & 1
    return find(trie, FIRST_HASHED, node, character) if may_have_child else NONE

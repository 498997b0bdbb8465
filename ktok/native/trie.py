"""Hash tables keyed by two numbers, and a trie that is one. `hashing` fills them."""

from typing import Annotated

from ktok.format.tensors import Array
from ktok.native.buffers import Buffer, Bytes

NONE = -1

# A row of a trie is a node. The first rows are the roots' children, indexed by code point; the rest is a hash
# table by parent and code point. CHILDREN has a bit for each child's code point modulo 32.
PARENT, CHARACTER, VALUE, CHILDREN = range(4)
ROOTS = 3
DIRECT = 0x10000
FIRST_HASHED = ROOTS * DIRECT

HashTable = Annotated[Array, Buffer("int32", width=4)]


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


def may_have(bits: Bytes, first: int, second: int) -> bool:
    """False for most pairs that a table lacks. Unlike a large table, its filter stays in the processor's cache."""
    bit = slot_of(first, second, 8 * len(bits) - 1)
    return bits[bit >> 3] >> (bit & 7) & 1 == 1


def first_node(trie: HashTable, root: int, character: int) -> int:
    if character < DIRECT:
        return root * DIRECT + character
    return find(trie, FIRST_HASHED, len(trie) + root, character)  # A root's own number lies past the table.


def next_node(trie: HashTable, node: int, character: int) -> int:
    may_have_child = trie[node, CHILDREN] >> (character & 31) & 1
    return find(trie, FIRST_HASHED, node, character) if may_have_child else NONE


def value_at(trie: HashTable, node: int) -> int:
    return NONE if node == NONE else trie[node, VALUE]

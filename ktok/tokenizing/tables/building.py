"""Choose a tokenizer's kernel, and have its tables built."""

from ktok.native.tokenizer.layout import ID_BITS, Tables
from ktok.tokenizing.reference import Reference, SentencePieceReference, TokenizersReference
from ktok.tokenizing.tables import byte_fallback, byte_level, words
from ktok.tokenizing.tables.documents import Document


def likely_kernel(document: Document) -> str | None:
    """Known from the document alone. Building the tables may still show that it cannot serve."""
    return byte_level.kernel_for(document) or byte_fallback.kernel_for(document) or words.kernel_for(document)


def build_tables(reference: Reference) -> tuple[str, Tables] | None:
    """The name of the kernel, and its tables."""
    if reference.vocab_size > 1 << ID_BITS:
        return None
    if isinstance(reference, SentencePieceReference):
        tables = words.build_for_sentencepiece(reference)
        return ("Unigram", tables) if tables else None
    assert isinstance(reference, TokenizersReference)
    for kind in (byte_level, byte_fallback, words):
        if name := kind.kernel_for(reference.document):
            tables = kind.build(reference)
            return (name, tables) if tables else None
    return None

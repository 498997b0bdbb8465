"""A word-level vocabulary counted from the corpus."""

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from ktok.tokenizing.library_tokenizer import LibraryTokenizer
from ktok.tokenizing.types import INNER_SPACE, MORPHEME_SEPARATOR, WORD_LEVEL_CONTROLS


def word_tokenizer(words: list[str], of_morphemes: bool) -> LibraryTokenizer:
    backend = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, unk_token="[UNK]"))
    backend.add_special_tokens(WORD_LEVEL_CONTROLS)
    if of_morphemes:
        separators = normalizers.Replace(Regex(MORPHEME_SEPARATOR), "\t")
        backend.normalizer = normalizers.Sequence([separators, normalizers.Replace(INNER_SPACE, " ")])
        backend.pre_tokenizer = pre_tokenizers.Split("\t", "removed")
    else:
        backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return LibraryTokenizer(backend, {token.strip("[]").lower(): token for token in WORD_LEVEL_CONTROLS})

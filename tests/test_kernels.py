"""Each kernel against its reference, on odd Unicode."""

from functools import cache

import numpy as np
import pytest
from support import KLUE, KOBART, KOBERT, needs_shared, news_texts, odd_texts, sentences
from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers, trainers

from ktok.tokenizing import loading, resolving
from ktok.tokenizing.kernel import native
from ktok.tokenizing.kernel.encoder import KernelEncoder
from ktok.tokenizing.kernel.tables import build_tables
from ktok.tokenizing.reference import reference_for

CONTROLS = ["[CLS]", "[MASK]", "<s>", "<mask>", "<unk>"]


@cache
def kernel_for(model_type):
    return native.Kernel(native.compile_kernel(model_type))


class Counting:
    def __init__(self, reference):
        self.reference, self.characters = reference, 0

    def encode(self, texts):
        self.characters += sum(map(len, texts))
        return self.reference.encode(texts)


def encoders(name, allow_special=False):
    resolved, definition, _ = resolving.resolve(loading.load(str(name)), [], False, allow_special)
    reference = reference_for(definition)
    tables, fallback = build_tables(reference), Counting(reference)
    return tables and KernelEncoder(kernel_for(resolved.model_type), tables, lambda: fallback), reference, fallback


def assert_alike(kernel, reference, texts):
    ours, theirs = kernel.encode(texts), reference.encode(texts)
    for text, a, b in zip(texts, *(np.split(e.ids, np.cumsum(e.counts)) for e in (ours, theirs))):
        assert a.tolist() == b.tolist(), ascii(text)
    assert (ours.dropped, ours.unknown_words) == (theirs.dropped, theirs.unknown_words)


@pytest.mark.parametrize(
    ("name", "allow_special"),
    [
        ("google-bert/bert-base-multilingual-cased", True),
        ("google-bert/bert-base-uncased", False),
        ("FacebookAI/xlm-roberta-base", False),
        pytest.param(KLUE, False, marks=needs_shared),
        pytest.param(KOBART, False, marks=needs_shared),
        pytest.param(KOBERT, False, marks=needs_shared),
        pytest.param(KOBERT, True, marks=needs_shared),
    ],
)
def test_a_kernel_equals_its_reference(name, allow_special):
    kernel, reference, fallback = encoders(name, allow_special)
    assert_alike(kernel, reference, sentences(0, 50))
    assert fallback.characters == 0, "plain text must not reach the reference"
    assert_alike(kernel, reference, odd_texts(1, 1500, CONTROLS))
    every_character = [f"가{chr(n)}나 {chr(n)}" for n in (*range(0x3400), *range(0xF900, 0x10000))]
    assert_alike(kernel, reference, every_character)


@needs_shared
def test_sentencepiece_rounding_is_followed_through_a_long_text():
    kernel, reference, fallback = encoders(KOBERT)
    text = " ".join(word for word in " ".join(news_texts()).split() if word.isalnum()) + " 1000000 1111111" * 2000
    assert_alike(kernel, reference, [text])
    assert fallback.characters == 0


def trained(tmp_path, model, trainer, splitter, added=()):
    backend = Tokenizer(model)
    backend.normalizer, backend.pre_tokenizer = normalizers.NFKC(), splitter
    backend.train_from_iterator(sentences(0, 200), trainer)
    backend.add_tokens(list(added))
    backend.save(str(tmp_path / "trained.json"))
    return tmp_path / "trained.json"


def test_bpe_with_an_unknown_token_and_added_tokens(tmp_path):
    added = [AddedToken(":)", normalized=False), AddedToken("^^", normalized=False, lstrip=True)]
    trainer = trainers.BpeTrainer(special_tokens=["<unk>"], show_progress=False)
    path = trained(tmp_path, models.BPE(unk_token="<unk>"), trainer, pre_tokenizers.Metaspace(), added)
    kernel, reference, _ = encoders(path)
    texts = odd_texts(2, 1000)
    assert np.array_equal(kernel.encode(texts).ids, reference.encode(texts).ids)


def test_an_unknown_pipeline_gets_no_kernel(tmp_path):
    path = trained(tmp_path, models.BPE(), trainers.BpeTrainer(show_progress=False), pre_tokenizers.Digits())
    assert encoders(path)[0] is None


def test_only_the_hard_word_goes_to_the_reference(vocab):
    kernel, reference, fallback = encoders(vocab)
    assert_alike(kernel, reference, ["매출이 늘었다 e\u0301 반도체 공장"])
    assert fallback.characters == len(" e\u0301")

"""Each tokenizer's kernel against its reference, with bounds checks, on real Korean and on odd Unicode."""

from functools import cache

import numpy as np
import pytest
from support import KLUE, KOBART, KOBERT, checked, needs_shared, news_texts, odd_texts, sentences
from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers, trainers

from ktok.format.strings import Strings
from ktok.native.tokenizer.layout import FULL
from ktok.tokenizing import kernel_encoder, loading, resolving
from ktok.tokenizing.cached import kernel_named
from ktok.tokenizing.kernel_encoder import KernelEncoder
from ktok.tokenizing.reference import reference_for
from ktok.tokenizing.tables.building import build_tables

CONTROLS = ["[CLS]", "[MASK]", "<s>", "<mask>", "<unk>", "[UNK]"]
SYLLABLES = [chr(n) for n in range(0xAC00, 0xD7A4)]


def shared(*values):
    return pytest.param(*values, marks=needs_shared)


TOKENIZERS = [
    ("google-bert/bert-base-multilingual-cased", True),
    ("google-bert/bert-base-uncased", False),
    ("FacebookAI/xlm-roberta-base", False),
    shared(KLUE, False),
    shared(KOBART, False),
    shared(KOBERT, False),
    shared(KOBERT, True),
]


class Pair:
    """A kernel beside its reference. `deferred` counts the bytes that the kernel did not encode itself."""

    def __init__(self, source, allow_special=False):
        facts, definition, _ = resolving.resolve(source, [], False, allow_special)
        self.reference, self.deferred, self.results = reference_for(definition), 0, []
        self.built = build_tables(self.reference)
        if self.built:
            assert facts.kernel_name == self.built[0]
            self.kernel = KernelEncoder(self.call, self.built[1], lambda: self)

    def call(self, *arguments):
        self.results.append(checked(kernel_named(self.built[0]))(*arguments))
        return self.results[-1]

    def encode(self, texts, with_spans):
        self.deferred += len(texts.data)
        return self.reference.encode(texts, with_spans)

    def assert_alike(self, texts):
        """Returns the share of bytes that were deferred. The second pass finds the first's words in the memo."""
        strings, self.deferred = Strings.of(texts), 0
        expected = by_text(self.reference.encode(strings, with_spans=True))
        for with_spans in (False, True):
            for text, ours, theirs in zip(
                texts, by_text(self.kernel.encode(strings, with_spans)), expected, strict=True
            ):
                assert ours == (theirs if with_spans else theirs[:3]), ascii(text[:300])
        return self.deferred / 2 / len(strings.data)


def by_text(encoding):
    unknown, ends = [[] for _ in encoding.counts], np.cumsum(encoding.counts)[:-1]
    for number, span in sorted(zip(encoding.unknown_texts.tolist(), encoding.unknown_spans.tolist())):
        unknown[number].append(span)
    columns = [[ids.tolist() for ids in np.split(encoding.ids, ends)], encoding.dropped.tolist(), unknown]
    if encoding.spans is not None:
        columns.append([spans.tolist() for spans in np.split(encoding.spans, ends)])
    return list(zip(*columns))


@cache
def pair_for(name, allow_special=False):
    return Pair(loading.load(str(name)), allow_special)


@pytest.mark.parametrize(("name", "allow_special"), TOKENIZERS, ids=lambda value: str(value).rpartition("/")[2])
class TestKernel:
    def test_every_syllable_stays_in_the_kernel(self, name, allow_special):
        texts = [f"{a} {a}{b}\n{b}다 " for a, b in zip(SYLLABLES, reversed(SYLLABLES))]
        assert pair_for(name, allow_special).assert_alike([*sentences(0, 50), *texts, ""]) == 0

    @needs_shared
    def test_real_news(self, name, allow_special):
        assert pair_for(name, allow_special).assert_alike(news_texts()[:80]) < 0.05

    def test_odd_text(self, name, allow_special):
        pair = pair_for(name, allow_special)
        pair.assert_alike(odd_texts(1, 1500, CONTROLS))
        pair.assert_alike([f"가{chr(n)}나 {chr(n)}" for n in (*range(0x3400), *range(0xF900, 0x10000))])

    def test_an_output_that_fills_up(self, name, allow_special, monkeypatch):
        pair = pair_for(name, allow_special)
        monkeypatch.setattr(kernel_encoder, "BYTES_PER_ID", 10**9)  # Room for one id, which then doubles.
        for texts in (sentences(2, 20), odd_texts(2, 40, CONTROLS), ["[MASK]<mask>" * 40], ["\u1200 e\u0301 " * 40]):
            pair.results.clear()
            pair.assert_alike(texts)
            assert FULL in pair.results


def test_spans_are_the_librarys_offsets(vocab):
    source, texts = loading.load(str(vocab)), sentences(3, 30)
    expected = [
        text[start:end]
        for text in texts
        for start, end in source.backend.encode(text, add_special_tokens=False).offsets
    ]
    strings = Strings.of(texts)
    spans = pair_for(vocab).kernel.encode(strings, with_spans=True).spans
    assert [strings.data[start:end].tobytes().decode() for start, end in spans] == expected


@needs_shared
def test_sentencepiece_rounding_is_followed_through_a_long_text():
    text = " ".join(word for word in " ".join(news_texts()).split() if word.isalnum()) + " 1000000 1111111" * 2000
    assert pair_for(KOBERT).assert_alike([text]) == 0


def trained(tmp_path, model, trainer, splitter, added=()):
    backend = Tokenizer(model)
    backend.normalizer, backend.pre_tokenizer = normalizers.NFKC(), splitter
    backend.train_from_iterator(sentences(0, 200), trainer)
    backend.add_tokens(list(added))
    backend.save(str(tmp_path / "trained.json"))
    return pair_for(tmp_path / "trained.json")


def test_bpe_with_an_unknown_token_and_added_tokens(tmp_path):
    added = [AddedToken(":)", normalized=False), AddedToken("^^", normalized=False, lstrip=True)]
    trainer = trainers.BpeTrainer(special_tokens=["<unk>"], show_progress=False)
    pair = trained(tmp_path, models.BPE(unk_token="<unk>"), trainer, pre_tokenizers.Metaspace(), added)
    pair.assert_alike(odd_texts(2, 1000))


def test_an_unknown_pipeline_gets_no_kernel(tmp_path):
    assert not trained(tmp_path, models.BPE(), trainers.BpeTrainer(show_progress=False), pre_tokenizers.Digits()).built


def test_only_the_hard_word_goes_to_the_reference(vocab):
    pair = pair_for(vocab)
    pair.assert_alike(["매출이 늘었다 e\u0301 반도체 공장"])
    assert pair.deferred == 2 * len(" e\u0301".encode())

"""Okt and Komoran, beside a KoNLPy pool of two processes."""

import json
import re
import unicodedata
from functools import partial
from pathlib import Path

import numpy as np

import ktok
from benchmarks.measure import Bench, texts_of, write_texts
from ktok.tokenizing.types import WORD_LEVEL_CONTROLS

HEAD_BYTES = 20_000_000
# Where ktok's guards act, and so where its ids may differ from the bare analyzer's.
GUARDED = {
    "okt": re.compile(r"[^\S \n\t]|[\x00-\x08\x0e-\x1f\x7f-\x9f]|\S{201}|[가-힣]{101}"),
    "komoran": re.compile(r"[^\S \n]|[\x00-\x08\x0e-\x1f\x7f-\x9f\U00010000-\U0010ffff]|\S{201}|[가-힣]{101}|.{2001}"),
}


def first_20_megabytes(bench: Bench) -> None:
    for analyzer in GUARDED:
        compare(bench, analyzer, bench.head(HEAD_BYTES), "first 20 MB")


def whole_corpus(bench: Bench) -> None:
    compare(bench, "okt", bench.corpus, "whole corpus")


def compare(bench: Bench, analyzer: str, corpus: Path, extent: str) -> None:
    bench.ktok(bench.head(HEAD_BYTES), "--tokenizer", bench.klue, "--analyzer", "okt")  # It prepares the cache.
    build = partial(bench.ktok, corpus, "--tokenizer", bench.klue, "--analyzer", analyzer)
    contenders = {"ktok": build, "ktok, empty cache": partial(build, keep=())} if analyzer == "okt" else {"ktok": build}
    contenders["KoNLPy pool"] = partial(bench.peer, "konlpy_pool", corpus, analyzer, bench.klue / "tokenizer.json")
    figures = bench.medians(contenders)
    bench.report(f"{analyzer.capitalize()} and KLUE, {extent}", figures, check(bench, analyzer, corpus, figures))


def every_word(bench: Bench) -> None:
    """Okt's kernel against KoNLPy, in form and tag, on each distinct word of the corpus and the filings."""
    in_corpus = {word for text in texts_of(bench.corpus) for word in unicodedata.normalize("NFC", text).split()}
    bench.ktok(bench.data / "dart", "--build-vocab")
    words = sorted(in_corpus.union(_vocabulary(bench)[len(WORD_LEVEL_CONTROLS) :]))
    write_texts(corpus := bench.work / "words.jsonl", words)
    bench.ktok(corpus, "--analyzer", "okt", "--tags", "--build-vocab", "--layout", "packed", "--max-length", 1 << 16)
    if (bench.work / "cache" / "memos").exists():  # Only the JVM keeps those.
        raise SystemExit("Okt ran in Java, so the comparison would say nothing")
    bench.peer("konlpy_tags", corpus)
    vocabulary, collection = np.array(_vocabulary(bench), object), ktok.open(bench.work / "out")["default"]
    differing = [
        word
        for number, (word, expected) in enumerate(
            zip(words, texts_of(bench.work / "konlpy_tags" / "tagged.jsonl"), strict=True)
        )
        if " ".join(vocabulary[collection[number]]) != expected
    ]
    if unexplained := [word for word in differing if not GUARDED["okt"].search(word)]:
        raise SystemExit(f"{len(unexplained):,} words differ from KoNLPy's analysis, such as {unexplained[:5]}")
    print(f"\nOkt's kernel equals KoNLPy on {len(words):,} distinct words, but for {len(differing)} where a guard acts")


def _vocabulary(bench: Bench) -> list[str]:
    ids = json.loads((bench.work / "out" / "tokenizer" / "tokenizer.json").read_bytes())["model"]["vocab"]
    return sorted(ids, key=ids.__getitem__)


def check(bench: Bench, analyzer: str, corpus: Path, figures: object) -> str:
    saved = np.load(bench.work / "konlpy_pool" / "ids.npz")
    expected = np.split(saved["ids"], np.cumsum(saved["counts"])[:-1])
    collection, texts, differing = ktok.open(bench.work / "out")["default"], texts_of(corpus), 0
    for record, (text, ids) in enumerate(zip(texts, expected, strict=True)):
        found = [token for passage in collection.record(record) for token in collection[passage][1:-1].tolist()]
        if found != ids.tolist():
            differing += 1
            if not GUARDED[analyzer].search(text):
                raise SystemExit(f"{analyzer}: record {record} has other ids than KoNLPy gives, so {figures} is void")
    return f"ids equal but in {differing} of {len(texts):,} records, where a guard acts"

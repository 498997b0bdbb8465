"""Okt and Komoran, beside a KoNLPy pool of two processes."""

import re
from pathlib import Path

import numpy as np

import ktok
from benchmarks.measure import Bench, texts_of

HEAD_BYTES = 20_000_000
# Where ktok's guards act, and so where its ids may differ from the bare analyzer's.
GUARDED = {
    "okt": re.compile(r"[^\S \n\t]|[\x00-\x08\x0e-\x1f\x7f-\x9f]|\S{201}|[가-힣]{101}"),
    "komoran": re.compile(r"[^\S \n]|[\x00-\x08\x0e-\x1f\x7f-\x9f\U00010000-\U0010ffff]|\S{201}|[가-힣]{101}|.{2001}"),
}


def first_20_megabytes(bench: Bench) -> None:
    for analyzer in GUARDED:
        compare(bench, analyzer, bench.head(HEAD_BYTES), "first 20 MB", bench.runs)


def whole_corpus(bench: Bench) -> None:
    compare(bench, "okt", bench.corpus, "whole corpus", runs=1)


def compare(bench: Bench, analyzer: str, corpus: Path, extent: str, runs: int) -> None:
    bench.ktok(bench.head(HEAD_BYTES), "--tokenizer", bench.klue)
    contenders = {
        "ktok": lambda: bench.ktok(corpus, "--tokenizer", bench.klue, "--analyzer", analyzer),
        "KoNLPy pool": lambda: bench.peer("konlpy_pool", corpus, analyzer, bench.klue / "tokenizer.json"),
    }
    figures = bench.medians(contenders, runs)
    bench.report(f"{analyzer.capitalize()} and KLUE, {extent}", figures, check(bench, analyzer, corpus, figures))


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

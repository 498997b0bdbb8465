"""Inputs that are as awkward as the limits allow. Each must be built or refused, under a cap on memory and time."""

import json
import sys
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from benchmarks.measure import Bench, texts_of, write_texts

MEGABYTE = 1_000_000
# 4 GB of address space for each process, and two minutes.
CAPPED = 'log=$1; shift; ulimit -v 4000000; timeout 120 "$@" 2>"$log"; echo "exit $?" >>"$log"'


def limits(bench: Bench) -> None:
    texts, tokenizers = texts_of(bench.corpus), bench.data / "tokenizers"
    prose = "\n".join(texts).encode()

    def record(text: str) -> Path:
        write_texts(path := bench.work / "one.jsonl", [text])
        return path

    def first(megabytes: int) -> Path:
        return record(prose[: megabytes * MEGABYTE].decode(errors="ignore"))

    def table(column: pa.Array, **options: object) -> Path:
        parquet.write_table(
            pa.table({"text": column}), path := bench.work / "one.parquet", compression="zstd", **options
        )
        return path

    def attempt(job: str, corpus: Path, *flags: object, tokenizer: Path = bench.klue) -> None:
        bench.ktok(bench.head(5 * MEGABYTE), "--tokenizer", tokenizer, "--overflow", "sentence")  # Prepares the cache.
        build = [sys.executable, "-m", "ktok", "build", corpus, "-o", bench.work / "out", "--workers", 2]
        figure = bench.run(
            "sh", "-c", CAPPED, "sh", log := bench.work / "log", *build, "--tokenizer", tokenizer, *flags
        )
        said = log.read_text("utf-8")
        if not (is_built := said.endswith("exit 0\n")) and "--max-record-bytes" not in said:
            raise SystemExit(f"{job} was neither built nor refused at a limit:\n{said}")
        bench.report(job, {"built" if is_built else "refused": figure})

    attempt("A record of 36 MB, --overflow sentence", first(36), "--overflow", "sentence")
    attempt("A record of 120 MB", first(120))
    attempt("A record of 120 MB, KoBERT", bench.work / "one.jsonl", tokenizer=tokenizers / "kobert")
    attempt("A record of 120 MB, Qwen3", bench.work / "one.jsonl", tokenizer=tokenizers / "qwen3")
    attempt("A word of 60 MB", record("가" * 20 * MEGABYTE))
    attempt("A word of 8 MB, Qwen3", record("가" * (8 * MEGABYTE // 3)), tokenizer=tokenizers / "qwen3")
    attempt("10 MB of unclosed <!--, --strip-html", record("<!-- " * 2 * MEGABYTE), "--strip-html")
    shared = pa.DictionaryArray.from_arrays(pa.array([0] * 128, pa.int32()), ["a" * 140 * MEGABYTE])
    attempt("128 Parquet rows that share 140 MB", table(shared, store_schema=False))
    lines = prose[: 30 * MEGABYTE].decode(errors="ignore").split("\n")
    attempt("30 MB of lines as a Parquet category", table(pa.array(lines).dictionary_encode()), "--layout", "packed")
    nested = {"data": [{"text": text} for text in texts], "version": 1}
    (wrapped := bench.work / "one.json").write_text(json.dumps(nested, ensure_ascii=False), "utf-8")
    attempt("The corpus as one JSON value, --records", wrapped, "--records", "data")

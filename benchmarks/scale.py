"""A corpus ten times the size, the parent's share of the work, twenty million records, and an append."""

import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np

import ktok
from benchmarks.measure import Bench

COPIES = 10
RECORDS, COMPANIES = 20_000_000, 1_000_000
DAY_BYTES = 1_000_000


def scale(bench: Bench) -> None:
    large = bench.work / "large.jsonl"
    with large.open("w", encoding="utf-8") as target:
        for copy in range(COPIES):
            with bench.corpus.open(encoding="utf-8") as source:
                for record in map(json.loads, source):  # Each copy differs, so that the cache cannot merge them.
                    print(json.dumps(record | {"text": f"{copy} {record['text']}"}, ensure_ascii=False), file=target)
    build = partial(bench.ktok, bench.corpus, "--tokenizer", bench.klue)
    build()
    figures = bench.medians({"the corpus": build}) | {"ten times": bench.ktok(large, "--tokenizer", bench.klue)}
    sizes = {
        name: sum(file.stat().st_size for file in (bench.work / name).rglob("*")) / large.stat().st_size
        for name in ("out", "cache")
    }
    bench.report("KLUE, by size", figures, f"output {sizes['out']:.2f} and cache {sizes['cache']:.2f} of the input")
    command = [sys.executable, "-m", "ktok", "build", bench.head(DAY_BYTES), "-o", bench.work / "out", "--append"]
    bench.report("Appending 1 MB to the larger", {"--append": bench.run(*command)})

    seconds = [[_cpu_seconds(bench, corpus) for _ in range(bench.runs)] for corpus in (bench.corpus, large)]
    small, big = (np.array([statistics.median(column) for column in zip(*runs)]) for runs in seconds)
    parent, workers = (big - small) / ((large.stat().st_size - bench.corpus.stat().st_size) / 1e9)
    total = parent + workers
    print(f"Each further GB takes {total:.1f} CPU seconds, {parent:.2f} of them the parent's: {parent / total:.1%}")
    large.unlink()


def twenty_million(bench: Bench) -> None:
    """Short made-up records. A tenth of them repeat one before, for another company."""
    corpus = bench.work / "many.jsonl"
    with corpus.open("w", encoding="utf-8") as file:
        line = '{{"corp_code": "{:08}", "text": "매출이 {}억 원 늘었다"}}\n'.format
        file.writelines(line(n * 7919 % COMPANIES, n if n % 10 else n // 2 + 1) for n in range(RECORDS))
    figure = bench.ktok(corpus, "--tokenizer", bench.klue, "--layout", "packed", "--dedup")
    data = ktok.open(bench.work / "out")
    note = f"{data['default'].records:,} kept, {len(data.groups):,} companies"
    bench.report("Twenty million records with --dedup", {"the build": figure}, note)
    corpus.unlink()


def _cpu_seconds(bench: Bench, corpus: Path) -> list[float]:
    """The parent's, and its workers'."""
    for folder in ("out", "cache/chunks", "cache/tokens"):
        shutil.rmtree(bench.work / folder, ignore_errors=True)
    command = [sys.executable, "-m", "benchmarks.scale", corpus, bench.work / "out", bench.klue]
    return json.loads(subprocess.check_output(command, env=os.environ | {"KTOK_CACHE": str(bench.work / "cache")}))


if __name__ == "__main__":
    ktok.build(sys.argv[1], sys.argv[2], tokenizer=sys.argv[3], workers=2)
    print([sum(resource.getrusage(whose)[:2]) for whose in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)])

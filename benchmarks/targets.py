"""What offsets add to a build, chat beside `datasets.map`, and how well and how fast passages are packed."""

import json
import time
from functools import partial
from pathlib import Path

import numpy as np

import ktok
from benchmarks.measure import Bench, texts_of

CHAT_BYTES = 40_000_000
PASSAGES = 10_000_000


def offsets(bench: Bench) -> None:
    for tokenizer in (bench.klue, bench.data / "tokenizers" / "qwen3"):
        build = partial(bench.ktok, bench.corpus, "--tokenizer", tokenizer)
        build("--offsets")
        bench.report(
            f"{tokenizer.name}, with offsets", bench.medians({"plain": build, "--offsets": partial(build, "--offsets")})
        )


def chat(bench: Bench) -> None:
    import datasets

    qwen, corpus = bench.data / "tokenizers" / "qwen3", _conversations(bench)
    contenders = {
        "ktok": partial(
            bench.ktok, corpus, "--tokenizer", qwen, "--chat", "messages", "--max-length", 4096, "--layout", "packed"
        ),
        "datasets.map": partial(bench.peer, "datasets_chat", corpus, qwen),
    }
    contenders["ktok"]()
    figures, ours = bench.medians(contenders), ktok.open(bench.work / "out")["default"]
    theirs = datasets.load_from_disk(bench.work / "datasets_chat" / "saved")["input_ids"]
    assert all(ours[n].tolist() == theirs[ours.record_of(n)][:4096] for n in range(len(ours)))
    bench.report("Chat with Qwen3", figures, f"{len(ours):,} conversations, ids equal")


def packing(bench: Bench) -> None:
    from ktok.torch import Packed

    qwen = bench.data / "tokenizers" / "qwen3"
    jobs = {"conversations": (_conversations(bench), "--chat", "messages"), "releases": (bench.corpus,)}
    for name, (corpus, *flags) in jobs.items():
        for width in (1024, 4096):
            bench.ktok(corpus, "--tokenizer", qwen, "--max-length", width, "--layout", "packed", *flags)
            packed = Packed(collection := ktok.open(bench.work / "out")["default"], width)
            fill, many = packed.fill, np.random.default_rng(0).choice(collection.lengths, PASSAGES)
            start = time.perf_counter()
            packed._plan(many)
            seconds = time.perf_counter() - start
            print(f"Packed {name} fill {fill:.2%} of rows of {width}. Ten million such lengths take {seconds:.1f} s.")


def _conversations(bench: Bench) -> Path:
    """The lines of each text take turns as user and assistant, up to six at a time."""
    with (path := bench.work / "chat.jsonl").open("w", encoding="utf-8") as file:
        for text in texts_of(bench.head(CHAT_BYTES)):
            lines = [line.strip() for line in text.splitlines() if line.strip()]
            for start in range(0, len(lines) - 1, 6):
                turns = lines[start : min(start + 6, len(lines) // 2 * 2)]
                messages = [{"role": ("user", "assistant")[n % 2], "content": turn} for n, turn in enumerate(turns)]
                print(json.dumps({"messages": messages}, ensure_ascii=False), file=file)
    return path

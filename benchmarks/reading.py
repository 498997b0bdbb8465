"""Shuffled batches beside `datasets`, and a dual encoder's memory with and without padded companies."""

import json
import statistics
import sys
import time
from collections.abc import Iterable
from functools import partial
from itertools import islice
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

import ktok
from benchmarks.measure import Bench, texts_of
from benchmarks.tokenizing import check_ids
from ktok.torch import Batches, Pairs, Passages

BATCH_SIZE = 64
STEPS = 500
COMPANY_SIZES = (128, 40, 26, 12, 8, 5, 3, 1)


def reading(bench: Bench) -> None:
    from datasets import load_from_disk

    bench.ktok(bench.corpus, "--tokenizer", bench.klue)
    bench.peer("datasets_map", bench.corpus, bench.klue)
    check_ids(bench)
    data = ktok.open(bench.work / "out")
    passages = Passages(data["default"])

    def pad(rows: list[dict[str, torch.Tensor]]) -> dict[str, torch.Tensor]:
        ids = pad_sequence([row["input_ids"] for row in rows], batch_first=True, padding_value=data.pad_id)
        return {"input_ids": ids, "attention_mask": (ids != data.pad_id).long()}

    theirs = load_from_disk(bench.work / "datasets_map" / "saved").with_format("torch")
    loaders = {
        "ktok": DataLoader(passages, batch_sampler=Batches(passages, size=BATCH_SIZE), collate_fn=passages.collate),
        "datasets": DataLoader(theirs, batch_size=BATCH_SIZE, shuffle=True, collate_fn=pad),
    }
    rounds = [{name: _rate(loader) for name, loader in loaders.items()} for _ in range(bench.runs)]
    ours, peer = (statistics.median(rates[name] for rates in rounds) for name in loaders)
    print(f"\nPassages a second: ktok {ours:,.0f}, datasets {peer:,.0f}: {ours / peer:.1f} x")

    texts = iter(texts_of(bench.head(5_000_000)))
    with (companies := bench.work / "companies.jsonl").open("w") as file:
        for group, size in enumerate(COMPANY_SIZES):
            print(json.dumps({"kind": "news", "group": group, "text": next(texts)}), file=file)
            print(json.dumps({"kind": "dart", "group": group, "text": list(islice(texts, size))}), file=file)
    bench.ktok(companies, "--tokenizer", bench.klue, "--max-length", 128, "--overflow", "truncate")
    step = partial(bench.run, sys.executable, "-m", "benchmarks.reading", bench.work / "out")
    bench.report("One dual-encoder step", bench.medians({kind: partial(step, kind) for kind in ("ragged", "padded")}))


def _rate(loader: Iterable[dict[str, Any]]) -> float:
    start = time.perf_counter()
    count = sum(len(batch["input_ids"]) for batch in islice(loader, STEPS))
    return count / (time.perf_counter() - start)


def dual_encoder_step(path: str, kind: str) -> None:
    from transformers import BertConfig, BertModel

    data = ktok.open(path)
    pairs = Pairs(data["news"], data["dart"])
    batch = pairs.collate(list(pairs))
    passages, offsets = batch["passages"], batch["group_offsets"]
    if kind == "padded":
        sizes = offsets.diff().tolist()
        passages = {name: pad_sequence(t.split(sizes), batch_first=True).flatten(0, 1) for name, t in passages.items()}
    shape = {"hidden_size": 128, "intermediate_size": 512, "num_hidden_layers": 2, "num_attention_heads": 2}
    model = BertModel(BertConfig(vocab_size=data.vocab_size, **shape))
    (model(**batch["query"]).pooler_output.sum() + model(**passages).pooler_output.sum()).backward()


if __name__ == "__main__":
    dual_encoder_step(*sys.argv[1:])

"""What cleaning adds to a build, near copies beside datatrove and beside brute force, and ten million records."""

import json
import random
from functools import partial

import numpy as np

from benchmarks.measure import Bench, texts_of, write_texts

RECORDS = 10_000_000
SLICE_BYTES = 40_000_000
STORIES = 1500


def cleaning(bench: Bench) -> None:
    build = partial(bench.ktok, bench.corpus, "--tokenizer", bench.klue)
    contenders = {
        "plain": build,
        "--near-dedup": partial(build, "--near-dedup", 0.8),
        "--clean and --mask": partial(build, "--clean", "news", "--mask", "phone,email,rrn,card"),
    }
    for warm_up in contenders.values():
        warm_up()
    bench.report("KLUE, with cleaning", bench.medians(contenders))

    head = bench.head(SLICE_BYTES)
    contenders = {
        "ktok": partial(bench.ktok, head, "--tokenizer", bench.klue, "--near-dedup", 0.8),
        "datatrove, MinHash alone": partial(bench.peer, "datatrove_minhash", head),
    }
    bench.report("Near copies in the first 40 MB", bench.medians(contenders))
    _beside_brute_force(bench)


def _beside_brute_force(bench: Bench) -> None:
    """The corpus's first texts, and three copies of each with words left out. All pairs are compared exactly."""
    from scipy.sparse import csr_array

    chance, texts = random.Random(0), texts_of(bench.head(SLICE_BYTES))[:STORIES]
    for text, rate in [(text, chance.uniform(0, 0.2) * chance.random()) for text in texts * 3]:
        texts.append(" ".join(word for word in text.split() if chance.random() > rate))
    write_texts(corpus := bench.work / "copies.jsonl", texts)
    bench.ktok(corpus, "--tokenizer", bench.klue, "--near-dedup", 0.8)

    numbers: dict[str, int] = {}
    folded = (" ".join(text.split()) for text in texts)
    sets = [{numbers.setdefault(t[n : n + 5], len(numbers)) for n in range(max(1, len(t) - 4))} for t in folded]
    sizes, members = np.array(list(map(len, sets))), [gram for grams in sets for gram in grams]
    table = csr_array((np.ones(len(members), np.float32), members, np.append(0, sizes.cumsum())))
    shared = (table @ table.T).toarray()
    similarity = np.triu(shared / (sizes + sizes[:, None] - shared), 1)

    with (bench.work / "out" / "dropped.jsonl").open() as file:
        pairs = [[int(entry[key].split(":")[1]) - 1 for key in ("repeats", "id")] for entry in map(json.loads, file)]
    originals, copies = np.array(pairs).T
    kept = np.setdiff1d(np.arange(len(texts)), copies)
    print(
        f"Of {(similarity > 0.9).sum():,} pairs above 0.9, {(similarity[np.ix_(kept, kept)] > 0.9).sum():,} stay. "
        f"The least similar of {len(copies):,} dropped records has {similarity[originals, copies].min():.2f}."
    )


def ten_million(bench: Bench) -> None:
    """Made-up lines of twelve words. Each comes twice, the second time with one more character."""
    chance, corpus = np.random.default_rng(0), bench.work / "many.jsonl"
    words = np.array(
        sorted({word for text in texts_of(bench.head(SLICE_BYTES)) for word in text.split() if word.isalpha()})
    )
    with corpus.open("w", encoding="utf-8") as file:
        for _ in range(RECORDS // 200_000):
            lines = [" ".join(line) for line in chance.choice(words, (100_000, 12)).tolist()]
            file.writelines(f'{{"text": "{line}{end}"}}\n' for end in ("", ".") for line in lines)
    flags = "--tokenizer", bench.klue, "--layout", "packed", "--dedup", "--near-dedup", 0.8
    bench.report("Ten million records, half of them near copies", {"the build": bench.ktok(corpus, *flags)})
    corpus.unlink()

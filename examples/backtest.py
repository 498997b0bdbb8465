"""Train a retriever on the past, and test it on later months. No article ever sees a filing from its future."""

import numpy as np
import torch
from common import embed, encoder, start, train
from torch.nn.functional import cross_entropy, normalize
from torch.utils.data import DataLoader

from ktok.torch import Pairs, Passages, Triples

LATER_MONTHS = "2023-01-01"
NEGATIVES = 2
TEMPERATURE = 0.1
KOREA = np.timedelta64(9, "h")  # Times are in UTC.
DAY = np.timedelta64(1, "D")

data, arguments = start(__doc__)
news, dart, model = data["news"], data["dart"], encoder(data, arguments.model)
past, later = Pairs(news, dart, before=True, max_passages=32, with_index=True).split_at(LATER_MONTHS)
filings = dart.record_of(np.arange(len(dart)))  # Of each passage.
companies = np.array([keys[0] if keys else "" for keys in dart.groups_of(filings)])


def vectors(inputs):
    return normalize(embed(model, inputs))


def loss_of_pairs(batch):
    """The batch's other companies are the negatives."""
    owners = torch.segment_reduce(vectors(batch["passages"]), "mean", offsets=batch["group_offsets"])
    scores = vectors(batch["query"]) @ normalize(owners).T / TEMPERATURE
    same_company = (batch["groups"][:, None] == batch["groups"]).fill_diagonal_(False)
    return cross_entropy(scores.masked_fill(same_company, -torch.inf), torch.arange(len(scores)))


def loss_of_triples(batch):
    queries = vectors(batch["query"])
    positives = (queries * vectors(batch["positive"])).sum(1)
    negatives = (queries.repeat_interleave(batch["negatives_offsets"].diff(), 0) * vectors(batch["negatives"])).sum(1)
    totals = torch.segment_reduce((negatives / TEMPERATURE).exp(), "sum", offsets=batch["negatives_offsets"])
    return (totals / (positives / TEMPERATURE).exp()).log1p().mean()


@torch.no_grad()
def search(pairs):
    """For each item: the item, and the passages that were out by its article's time, from the best match down."""
    model.eval()
    passages = Passages(dart)
    index = torch.cat([vectors(batch) for batch in DataLoader(passages, 64, collate_fn=passages.collate)])
    for item in pairs:
        query = vectors({name: row[None] for name, row in item["query"].items()})[0]
        ranked = (index @ query).argsort(descending=True).numpy()
        yield item, ranked[dart.times[filings[ranked]] + DAY <= news.times[news.record_of(item["query_index"])]]


def day_of(collection, record):
    return (collection.times[record] + KOREA).astype("datetime64[D]")


print("Training on pairs")
train(model, past, loss_of_pairs, arguments, max_tokens=16384)

print("Training on hard negatives: the best matches from other companies")
queries, positives, negatives = [], [], []
for item, ranked in search(past):
    if len(others := ranked[companies[ranked] != data.groups[item["group"]]]):
        queries.append(item["query_index"])
        positives.append(ranked[np.isin(ranked, item["passage_index"])][0])
        negatives.append(others[:NEGATIVES])
triples = Triples(news, dart, positives, negatives, query_index=queries)
train(model, triples, loss_of_triples, arguments, max_tokens=16384)

hits = []
for item, ranked in search(later):
    article, best = news.record_of(item["query_index"]), ranked[0]
    hits.append(companies[ranked[:3]] == data.groups[item["group"]])
    print(f"\n{day_of(news, article)} {news.text(item['query_index'])}")
    print(f"  {day_of(dart, filings[best])} {dart.column('company_name')[filings[best]]}: {dart.text(best)!r}")
for top in (1, 3):
    print(f"Recall at {top}, from {LATER_MONTHS} on: {np.mean([hit[:top].any() for hit in hits]):.2f}")

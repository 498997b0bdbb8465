"""Match an article to its company's filings, with the batch's other companies as negatives."""

import torch
from common import embed, encoder, start, train
from torch.nn.functional import cross_entropy, normalize

from ktok.torch import Pairs

TEMPERATURE = 0.1

data, arguments = start(__doc__)
pairs = Pairs(data["news"], data["dart"], max_passages=8)
model = encoder(data, arguments.model)


def loss_of(batch):
    articles = embed(model, batch["query"])
    companies = torch.segment_reduce(embed(model, batch["passages"]), "mean", offsets=batch["group_offsets"])
    scores = normalize(articles) @ normalize(companies).T / TEMPERATURE
    # Another item of the same company is no negative.
    same_company = (batch["groups"][:, None] == batch["groups"]).fill_diagonal_(False)
    return cross_entropy(scores.masked_fill(same_company, -torch.inf), torch.arange(len(scores)))


train(model, pairs, loss_of, arguments, max_tokens=16384)

"""Rank a question's passage above its hard negatives and the batch's other passages."""

import torch
from common import embed, encoder, start, train
from torch.nn.functional import cross_entropy, normalize

from ktok.torch import Records

TEMPERATURE = 0.1

data, arguments = start(__doc__)
records = Records(question=data["question"], positive=data["positive"], negatives=data["negatives"])
model = encoder(data, arguments.model)


def loss_of(batch):
    questions = embed(model, batch["question"])[batch["question_offsets"][:-1]]
    sides = [batch[name] for name in ("positive", "negatives") if len(batch[name]["input_ids"])]
    passages = torch.cat([embed(model, side) for side in sides])
    scores = normalize(questions) @ normalize(passages).T / TEMPERATURE
    return cross_entropy(scores, batch["positive_offsets"][:-1])


train(model, records, loss_of, arguments)

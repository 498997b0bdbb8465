"""Classify texts with a CNN over a vocabulary of morphemes."""

from common import encoder, start, train
from torch import nn

from ktok.torch import Passages

data, arguments = start(__doc__)
texts = data["default"]
if arguments.model:
    embedding = encoder(data, arguments.model).get_input_embeddings()
else:
    embedding = nn.Embedding(data.vocab_size, 32, padding_idx=data.pad_id)
head = nn.Sequential(
    nn.Conv1d(embedding.embedding_dim, 32, kernel_size=3),
    nn.ReLU(),
    nn.AdaptiveMaxPool1d(1),
    nn.Flatten(),
    nn.Linear(32, int(texts.column("label").max()) + 1),
)


def loss_of(batch):
    return nn.functional.cross_entropy(head(embedding(batch["input_ids"]).transpose(1, 2)), batch["labels"])


train(nn.ModuleList([embedding, head]), Passages(texts, width=texts.max_length), loss_of, arguments)

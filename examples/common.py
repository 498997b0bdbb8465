"""What the examples share: their arguments, a small model's size, and the training loop."""

import argparse

import torch
from torch.utils.data import DataLoader
from transformers import AutoModel, BertConfig, BertForSequenceClassification

import ktok
from ktok.torch import Batches

SMALL = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}


def start(description, *switches):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("dataset")
    parser.add_argument("--model", help="a hub name or folder; default: a small model with random weights")
    parser.add_argument("--epochs", type=int, default=30)
    for switch in switches:
        parser.add_argument(switch, action="store_true")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    return ktok.open(arguments.dataset), arguments


def small_bert(data, **more):
    return BertConfig(vocab_size=data.vocab_size, pad_token_id=data.pad_id, intermediate_size=64, **SMALL, **more)


def small_classifier(data):
    return BertForSequenceClassification(small_bert(data, num_labels=len(data.classes)))


def load(model_class, name, small_config, **options):
    return model_class.from_pretrained(name, **options) if name else model_class.from_config(small_config)


def encoder(data, name):
    return load(AutoModel, name, small_bert(data))


def embed(model, inputs):
    """The mean of each passage's token vectors."""
    mask = inputs["attention_mask"].unsqueeze(-1)
    return (model(**inputs).last_hidden_state * mask).sum(1) / mask.sum(1)


def train(model, items, loss_of, arguments, **batching):
    batches = Batches(items, seed=0, **(batching or {"size": 8}))
    loader = DataLoader(items, batch_sampler=batches, collate_fn=items.collate)
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-5 if arguments.model else 3e-3)
    model.train()
    for epoch in range(arguments.epochs):
        batches.set_epoch(epoch)
        losses = []
        for batch in loader:
            loss = loss_of(batch)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        if epoch % 10 == 0 or epoch == arguments.epochs - 1:
            print(f"epoch {epoch}: loss {sum(losses) / len(losses):.4f}")

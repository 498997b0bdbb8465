"""Tagging, reading comprehension, chat fine-tuning and pretraining on a mix, each under the stock Trainer."""

import argparse
import tempfile

import torch
import transformers as hf
from common import SMALL, load, small_bert

import ktok
from ktok.torch import Blocks, Mix, Packed, Passages


def ner(data, name):
    config = small_bert(data, num_labels=len(data.classes))
    return Passages(data["default"]), load(
        hf.AutoModelForTokenClassification, name, config, num_labels=len(data.classes)
    )


def mrc(data, name):
    return Passages(data["default"]), load(hf.AutoModelForQuestionAnswering, name, small_bert(data))


def sft(data, name):
    return Packed(data["default"], data["default"].max_length), causal_model(data, name)


def mix(data, name):
    news, dart = (Blocks(data[collection], 32, isolate=True) for collection in ("news", "dart"))
    items = Mix([(news, 3), (dart, 1)], size=32)
    print(items)
    return items, causal_model(data, name)


def causal_model(data, name):
    return load(
        hf.AutoModelForCausalLM, name, hf.LlamaConfig(vocab_size=data.vocab_size, intermediate_size=64, **SMALL)
    )


JOBS = {job.__name__: job for job in (ner, mrc, sft, mix)}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("job", choices=JOBS)
parser.add_argument("dataset")
parser.add_argument("--model", help="a hub name or folder; default: a small model with random weights")
parser.add_argument("--steps", type=int, default=12)
given = parser.parse_args()

hf.set_seed(0)
items, model = JOBS[given.job](ktok.open(given.dataset), given.model)
with tempfile.TemporaryDirectory() as checkpoints:
    arguments = hf.TrainingArguments(
        checkpoints,
        max_steps=given.steps,
        learning_rate=3e-5 if given.model else 1e-2,
        per_device_train_batch_size=2,
        logging_steps=4,
        use_cpu=not torch.cuda.is_available(),
    )
    trainer = hf.Trainer(model, arguments, train_dataset=items, data_collator=items.collate)
    trainer.train()
for entry in trainer.state.log_history[:-1]:
    print(f"step {entry['step']}: loss {entry['loss']:.4f}")

"""Train on several ranks with transformers' Trainer. Run it again, and it goes on from its last checkpoint.

torchrun --nproc-per-node 2 examples/with_trainer.py nli.ktok checkpoints
"""

import sys
from pathlib import Path

import torch
from common import small_classifier
from transformers import Trainer, TrainingArguments, set_seed

import ktok
from ktok.torch import Passages

data, checkpoints = ktok.open(sys.argv[1]), Path(sys.argv[2])
arguments = TrainingArguments(
    checkpoints,
    per_device_train_batch_size=4,
    num_train_epochs=2,
    save_steps=2,
    use_cpu=not torch.cuda.is_available(),
)
set_seed(0)

# Trainer shuffles, shares the items among the ranks and resumes by itself, so it takes no Batches.
items, model = Passages(data["default"]), small_classifier(data)
trainer = Trainer(model, arguments, train_dataset=items, data_collator=items.collate)
trainer.train(resume_from_checkpoint=any(checkpoints.glob("checkpoint-*")))

"""Train on several ranks with accelerate. Run it again, and it goes on from its checkpoint.

accelerate launch examples/with_accelerate.py nli.ktok checkpoint
"""

import sys
from pathlib import Path

import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device, set_seed
from common import small_classifier
from torch.utils.data import DataLoader

import ktok
from ktok.torch import Batches, Passages

EPOCHS, STEPS_PER_CHECKPOINT = 2, 2


class Place:
    """The epoch, and how many of its batches have been trained on."""

    epoch = step = 0

    def state_dict(self):
        return vars(self)

    def load_state_dict(self, state):
        vars(self).update(state)


data, checkpoint = ktok.open(sys.argv[1]), Path(sys.argv[2])
accelerator = Accelerator(cpu=not torch.cuda.is_available())  # First, so that Batches finds the ranks.
set_seed(0)

items = Passages(data["default"])
batches = Batches(items, size=8)
# Without a generator of its own, each pass would draw from the one that dropout uses.
loader = DataLoader(items, batch_sampler=batches, collate_fn=items.collate, generator=torch.Generator())

model = small_classifier(data)
model, optimizer = accelerator.prepare(model, torch.optim.AdamW(model.parameters()))  # Not the loader.
accelerator.register_for_checkpointing(place := Place())
if checkpoint.exists():
    accelerator.load_state(checkpoint)

while place.epoch < EPOCHS:
    batches.set_epoch(place.epoch, place.step)
    for batch in loader:
        accelerator.backward(model(**send_to_device(batch, accelerator.device)).loss)
        optimizer.step()
        optimizer.zero_grad()
        place.step += 1
        if place.step % STEPS_PER_CHECKPOINT == 0:
            accelerator.save_state(checkpoint)
    place.epoch, place.step = place.epoch + 1, 0

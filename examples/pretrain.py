"""Pretrain a masked language model or, with --causal, one that predicts the next token."""

from common import SMALL, load, small_bert, start, train
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, GPT2Config

from ktok.torch import Blocks, Passages

data, arguments = start(__doc__, "--causal")
if arguments.causal:
    config = GPT2Config(vocab_size=data.vocab_size, bos_token_id=None, eos_token_id=None, **SMALL)
    model, items = load(AutoModelForCausalLM, arguments.model, config), Blocks(data["default"], 32)
else:
    model, items = load(AutoModelForMaskedLM, arguments.model, small_bert(data)), Passages(data["default"], mlm=0.15)

train(model, items, lambda batch: model(**batch).loss, arguments, max_tokens=4096)

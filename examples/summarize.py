"""Summarize with a BART, such as KoBART."""

from common import load, start, train
from transformers import AutoModelForSeq2SeqLM, BartConfig

from ktok.torch import Seq2Seq

data, arguments = start(__doc__)
sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 64}
config = BartConfig(
    vocab_size=data.vocab_size,
    pad_token_id=data.pad_id,
    d_model=32,
    **{f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()},
)
model = load(AutoModelForSeq2SeqLM, arguments.model, config)

train(model, Seq2Seq(data["source"], data["target"]), lambda batch: model(**batch).loss, arguments)

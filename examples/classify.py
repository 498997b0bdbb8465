"""Predict a class or a score for a text or a pair of texts, as in NLI and STS."""

from common import load, small_bert, start, train
from transformers import AutoModelForSequenceClassification

from ktok.torch import Passages

data, arguments = start(__doc__)
texts = data["default"]
labels = texts.column("label")
outputs = 1 if labels.dtype.kind == "f" else int(labels.max()) + 1
config = small_bert(data, num_labels=outputs)
model = load(AutoModelForSequenceClassification, arguments.model, config, num_labels=outputs)
# RoBERTa has a single token type.
items = Passages(texts, token_type_ids=getattr(model.config, "type_vocab_size", 0) > 1)

train(model, items, lambda batch: model(**batch).loss, arguments)

"""Reduce a loaded tokenizer to plain data: what encodes, what the builder needs, and what gets saved."""

import hashlib
import json
from typing import Any

import msgspec

from ktok.tokenizing import sentencepiece_models, templates
from ktok.tokenizing.loading import SENTENCEPIECE_REFERENCE, LibraryTokenizer
from ktok.tokenizing.tables.building import likely_kernel
from ktok.tokenizing.types import Definition, TokenizerFacts


def resolve(
    tokenizer: LibraryTokenizer, template_texts: list[str], pair: bool, allow_special: bool
) -> tuple[TokenizerFacts, Definition, dict[str, bytes]]:
    """The facts, the definition, and the files of `tokenizer/`. An empty text is the own template."""
    backend = tokenizer.backend
    parsed = {
        text: templates.parse_template(backend, text, pair) if text else templates.own_template(backend, pair)
        for text in template_texts
    }
    document = json.loads(backend.to_str())
    definition = _define(tokenizer, document, allow_special)
    if len(template_texts) == 1 and template_texts[0]:
        [template] = parsed.values()
        templates.install(backend, template, template if pair else None)
    facts = TokenizerFacts(
        digest=hashlib.sha256(msgspec.msgpack.encode(definition)).hexdigest(),
        vocab_size=max(backend.get_vocab().values()) + 1,
        special_ids={role: backend.token_to_id(token) for role, token in tokenizer.controls.items()},
        control_tokens=() if allow_special else tuple(sorted(set(tokenizer.controls.values()))),
        model_type=document["model"]["type"],
        kernel_name="Unigram" if tokenizer.sentencepiece else likely_kernel(document),
        templates=parsed,
        notes=tokenizer.notes,
    )
    return facts, definition, _saved_files(tokenizer)


def _define(tokenizer: LibraryTokenizer, document: dict[str, Any], allow_special: bool) -> Definition:
    model = document["model"]
    unknown = tokenizer.backend.token_to_id(model["unk_token"]) if model.get("unk_token") else model.get("unk_id")
    controls = {token: tokenizer.backend.token_to_id(token) for token in sorted(tokenizer.controls.values())}
    if tokenizer.sentencepiece:
        raw = sentencepiece_models.without_matching(tokenizer.sentencepiece, set(controls))
        return Definition(raw, True, unknown, controls if allow_special else {})
    document |= {"post_processor": None, "decoder": None}
    if model["type"] == "BPE":
        model["dropout"] = None
    if not allow_special:
        _hide(document, controls)
    return Definition(json.dumps(document, ensure_ascii=False).encode(), False, unknown, {})


def _hide(document: dict[str, Any], controls: dict[str, int]) -> None:
    """Rename the control tokens to noncharacters, so that typed ones stay text and every id keeps its place.

    The library's own switch for this also breaks KoBART's emoticons, and lets Unigram models match `<s>`.
    """
    hidden = {token: f"\U0010ffff\U0010fffe{number}\U0010ffff" for token, number in controls.items()}
    for added in document["added_tokens"]:
        if added["content"] in hidden:
            added |= {"content": hidden[added["content"]], "normalized": False}
    model = document["model"]
    if model["type"] == "Unigram":
        model["vocab"] = [(hidden.get(token, token), score) for token, score in model["vocab"]]
    else:
        model["vocab"] = {hidden.get(token, token): number for token, number in model["vocab"].items()}
        model["unk_token"] = hidden.get(model["unk_token"], model["unk_token"])
    if model["type"] == "BPE":
        model["merges"] = [(a, b) for a, b in model["merges"] if hidden.keys().isdisjoint((a, b, a + b))]


def _saved_files(tokenizer: LibraryTokenizer) -> dict[str, bytes]:
    token_types = ["token_type_ids"] if tokenizer.has_token_types else []
    # The generic class takes tokenizer.json as it is. A model's own class would rebuild the pipeline.
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_input_names": ["input_ids", *token_types, "attention_mask"],
        **{f"{role}_token": token for role, token in tokenizer.controls.items()},
    }
    files = {
        "tokenizer.json": tokenizer.backend.to_str().encode(),
        "tokenizer_config.json": json.dumps(config, ensure_ascii=False, indent=1).encode(),
    }
    return files | ({SENTENCEPIECE_REFERENCE: tokenizer.sentencepiece} if tokenizer.sentencepiece else {})

"""Load a tokenizer from a hub name, a folder or a bare file."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from ktok.errors import KtokError, UsageError, listing
from ktok.tokenizing import sentencepiece_models
from ktok.tokenizing.identity import FILE_PATTERNS, local_path

# A file with no config does not say which tokens are its controls, so they are known by their names.
CONTROL_NAMES = {
    "pad": ("[PAD]", "<pad>"),
    "unk": ("[UNK]", "<unk>"),
    "mask": ("[MASK]", "<mask>"),
    "cls": ("[CLS]", "<cls>"),
    "sep": ("[SEP]", "<sep>"),
    "bos": ("<s>", "[BOS]", "<bos>"),
    "eos": ("</s>", "[EOS]", "<eos>", "<|endoftext|>"),
}
# Saved beside a converted SentencePiece model, so that later builds use the original's ids.
SENTENCEPIECE_REFERENCE = "reference.spm"


@dataclass
class LibraryTokenizer:
    """A tokenizer as the `tokenizers` library holds it, with what that leaves unsaid."""

    backend: Tokenizer
    controls: dict[str, str]
    has_token_types: bool = False
    sentencepiece: bytes | None = None
    notes: list[str] = field(default_factory=list)


def load(name: str) -> LibraryTokenizer:
    path = local_path(name) or _download(name)
    try:
        tokenizer = _load_folder(path) if path.is_dir() else _load_file(path)
    except KtokError:
        raise
    except Exception as error:  # `tokenizers` raises plain Exception.
        raise UsageError(
            f"--tokenizer {name} cannot be loaded: {_first_line(error)}\nGive a hub name, a folder made by "
            "save_pretrained, a tokenizer.json, a vocab.txt or a SentencePiece model."
        ) from None
    tokenizer.backend.no_truncation()
    tokenizer.backend.no_padding()
    return tokenizer


def load_saved(files: dict[str, bytes]) -> LibraryTokenizer:
    """A dataset's own `tokenizer/`, which needs no help from transformers."""
    config = json.loads(files["tokenizer_config.json"])
    controls = {role: config[f"{role}_token"] for role in CONTROL_NAMES if f"{role}_token" in config}
    backend = Tokenizer.from_buffer(files["tokenizer.json"])
    return LibraryTokenizer(backend, controls, sentencepiece=files.get(SENTENCEPIECE_REFERENCE))


def _with_named_controls(backend: Tokenizer) -> LibraryTokenizer:
    controls = {}
    for role, names in CONTROL_NAMES.items():
        if known := [name for name in names if backend.token_to_id(name) is not None]:
            controls[role] = known[0]
    added = {token.content for token in backend.get_added_tokens_decoder().values()}
    backend.add_special_tokens([token for token in controls.values() if token not in added])
    return LibraryTokenizer(backend, controls, has_token_types="cls" in controls)


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    repository, _, revision = name.partition("@")
    try:
        folder = snapshot_download(
            repository, revision=revision or None, allow_patterns=FILE_PATTERNS, ignore_patterns="*/*"
        )
    except Exception as error:
        raise UsageError(
            f"--tokenizer {name} is not a file or folder here, and the Hugging Face hub did not give it: "
            f"{_first_line(error)}\nCheck the name and the connection, or give a local folder."
        ) from None
    return Path(folder)


def _load_folder(folder: Path) -> LibraryTokenizer:
    names = {file.name for file in folder.iterdir()}
    piece_files = sorted(folder.glob("*.model"))
    vocabulary = _read_lines(folder / "vocab.txt") if "vocab.txt" in names else None
    for file in piece_files:
        # KoBERT's folders declare classes that give wrong ids, so they are known by their content.
        if model := sentencepiece_models.bert_style(file.read_bytes(), vocabulary):
            return _load_sentencepiece(model)
    if "tokenizer_config.json" in names or ("config.json" in names and names & {"tokenizer.json", "vocab.json"}):
        return _load_pretrained(folder)
    for name in ("tokenizer.json", "model.json", "vocab.txt", *(file.name for file in piece_files)):
        if name in names:
            return _load_file(folder / name)
    raise ValueError(f"it holds no tokenizer file, only: {listing(sorted(names), 8)}")


def _load_pretrained(folder: Path) -> LibraryTokenizer:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise ValueError(f"{type(tokenizer).__name__} runs in Python and has no tokenizer.json form.")
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise ValueError("its vocabulary file is missing.")
    tokens = {role: getattr(tokenizer, f"{role}_token") for role in CONTROL_NAMES}
    reference = folder / SENTENCEPIECE_REFERENCE
    return LibraryTokenizer(
        tokenizer.backend_tokenizer,
        {role: str(token) for role, token in tokens.items() if token},
        has_token_types="token_type_ids" in tokenizer.model_input_names,
        sentencepiece=reference.read_bytes() if reference.exists() else None,
    )


def _load_file(file: Path) -> LibraryTokenizer:
    if file.suffix == ".json":
        text = file.read_text("utf-8-sig")
        if "model" not in json.loads(text):
            raise ValueError("it is not a whole tokenizer. Name its folder instead.")
        return _with_named_controls(Tokenizer.from_str(text))
    if file.suffix == ".txt":
        return _load_wordpiece(_read_lines(file))
    tokenizer = _load_sentencepiece(file.read_bytes())
    if "cls" not in tokenizer.controls:
        tokenizer.notes.append(
            "A bare SentencePiece model gives its own ids. If a vocab.txt orders them for the model, "
            "as with KoBERT, give --tokenizer the folder that holds both."
        )
    return tokenizer


def _load_wordpiece(tokens: list[str]) -> LibraryTokenizer:
    if sum(token.startswith("▁") for token in tokens) > sum(token.startswith("##") for token in tokens):
        raise ValueError("it lists SentencePiece pieces. Name the folder that also holds the .model file.")
    unknown = next((name for name in CONTROL_NAMES["unk"] if name in tokens), None)
    if unknown is None:
        raise ValueError("it has no [UNK] line.")
    text = "".join(token for token in tokens if not re.fullmatch(r"\[.+\]|<.+>", token))
    lowercase = not re.search("[A-Z]", text)
    # Stripping accents would break Hangul syllables into jamo that such a vocabulary lacks.
    strip_accents = lowercase and not re.search("[가-힣]", text)
    backend = Tokenizer(models.WordPiece({token: n for n, token in enumerate(tokens)}, unk_token=unknown))
    backend.normalizer = normalizers.BertNormalizer(lowercase=lowercase, strip_accents=strip_accents)
    backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    backend.decoder = decoders.WordPiece()
    tokenizer = _with_bert_template(_with_named_controls(backend))
    tokenizer.notes.append(
        "The vocabulary has no capital letters, so it is read as uncased and text is lower-cased."
        if lowercase
        else "The vocabulary has capital letters, so it is read as cased."
    )
    return tokenizer


def _load_sentencepiece(model: bytes) -> LibraryTokenizer:
    tokenizer = _with_bert_template(_with_named_controls(sentencepiece_models.convert(model)))
    tokenizer.sentencepiece = model
    return tokenizer


def _with_bert_template(tokenizer: LibraryTokenizer) -> LibraryTokenizer:
    if {"cls", "sep"} <= tokenizer.controls.keys():
        sep, cls = (
            (t, tokenizer.backend.token_to_id(t)) for t in (tokenizer.controls["sep"], tokenizer.controls["cls"])
        )
        tokenizer.backend.post_processor = processors.BertProcessing(sep, cls)
    return tokenizer


def _read_lines(file: Path) -> list[str]:
    # Not splitlines(): a vocabulary may hold U+2028 and its like as tokens.
    return file.read_text("utf-8-sig").removesuffix("\n").split("\n")


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]

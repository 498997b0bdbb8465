"""Every setting of a build, declared once. The CLI, the config file and `ktok.build` take them from here."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from ktok import analyzers
from ktok.builder import parsers as p

DEFAULT_TOKENIZER = "google-bert/bert-base-multilingual-cased@3f076fdb1ab68d5b2880cb87a0886f315b8146f8"
DEFAULT_MAX_LENGTH = 512
HOLDOUT_SIMILARITY = 0.8  # Unless --near-dedup gives one.
TARGET_SETTINGS = ("spans", "word_labels", "answer", "chat")

EVERYDAY = "Everyday"
FIELDS = "Fields"
PASSAGES = "Passages"
TARGETS = "Targets for each token, and chat"
TOKENS = "Tokens and vocabulary"
MORPHEMES = "Morphemes"
FILINGS = "DART filings"
CLEANING = "Cleaning and bad records"
RUNNING = "Make, CI and clusters"

Progress = Callable[[int, int], None]  # Told the bytes of input done, and their total.


class Declaration(NamedTuple):
    section: str
    parse: p.Parser
    metavar: str  # Empty for a switch.
    help: str
    repeatable: bool = False
    in_recipe: bool = True  # Whether it changes the output.
    needs: str | None = None  # A setting without which this one would be ignored.
    is_path: bool = False


def _setting(default: Any, *declaration: Any, **details: Any) -> Any:
    return field(default_factory=lambda: default, metadata={"": Declaration(*declaration, **details)})


def _choice(default: str | None, section: str, choices: tuple[str, ...], help: str) -> Any:
    return _setting(default, section, p.one_of(*choices), "|".join(choices), help)


def _switch(section: str, help: str, **details: Any) -> Any:
    return _setting(False, section, p.switch, "", help, **details)


def _field(help: str, section: str = FIELDS) -> Any:
    return _setting(None, section, p.field_name, "FIELD", help)


def _running(default: Any, parse: p.Parser, metavar: str, help: str, section: str = RUNNING) -> Any:
    return _setting(default, section, parse, metavar, help, in_recipe=False)


# fmt: off
@dataclass(frozen=True)
class Settings:
    inputs: tuple[Any, ...] = _setting(  # As typed, or records in memory.
        (), "", p.several(p.source), "[NAME=]PATH...", "", in_recipe=False, is_path=True)

    output: str | None = _setting(
        None, EVERYDAY, p.path, "DIR", "Where to write: a folder or URL. Default: ./<first input's stem>.ktok",
        in_recipe=False, is_path=True)
    tokenizer: str | None = _setting(
        None, EVERYDAY, p.path, "HUB_NAME|DIR|FILE",
        "Your model's tokenizer. NAME@REVISION pins a hub name. Default: multilingual BERT.", is_path=True)
    max_length: dict[str, int] = _setting(
        {}, EVERYDAY, p.by_name(p.whole(1, 1 << 24)), "[NAME=]N",
        f"Tokens in a passage, special ones included. Default: {DEFAULT_MAX_LENGTH}.", repeatable=True)
    analyzer: str | None = _choice(None, EVERYDAY, analyzers.NAMES, "Split text into morphemes first.")
    workers: int | None = _running(None, p.whole(1, 4096), "N", "Processes. Default: every core.", EVERYDAY)

    text: dict[str, tuple[str, ...]] = _setting(
        {}, FIELDS, p.lists_by_name, "[NAME=]FIELD",
        "The text. Each NAME makes a collection. Default: text, passages, content, body or 본문.",
        repeatable=True)
    id: str | None = _field("The record's id. Default: id, else the input's name and line.")
    group: str | None = _field("The record's companies. Default: corp_code, company or group.")
    kind: str | None = _field("The record's collection. Default: kind.")
    pair: dict[str, str] = _setting(
        {}, FIELDS, p.by_name(p.field_name), "[NAME=]FIELD", "A second segment, after the text of that NAME.",
        repeatable=True)
    label: str | None = _field("The class or number to predict.")
    classes: tuple[str, ...] = _setting(
        (), FIELDS, p.comma_list, "A,B,C", "Class names in order. Default: those found, sorted.")
    keep: tuple[str, ...] = _setting(
        (), FIELDS, p.several(p.field_name), "FIELD", "Keep a field as a column.", repeatable=True)
    date: tuple[str, ...] = _setting(
        (), FIELDS, p.several(p.field_name), "FIELD", "The record's date: the first of these that it has.",
        repeatable=True)
    date_format: str | None = _setting(
        None, FIELDS, p.date_pattern, "PATTERN", "How an unclear date is spelled, as in %d/%m/%Y.", needs="date")
    records: str | None = _setting(
        None, FIELDS, p.dotted_path, "PATH", "Where the records lie inside a JSON value, as in data.paragraphs.qas.")
    sheet: str | None = _setting(None, FIELDS, p.field_name, "NAME", "Read only this sheet of a workbook.")

    overflow: str = _choice(
        "window", PASSAGES, ("window", "sentence", "stream", "truncate", "keep-end"),
        "Cut a long text into windows, at sentence ends, or with one template for all; or keep its start or end.")
    overlap: int = _setting(0, PASSAGES, p.whole(0), "N", "Tokens that a window repeats from the one before.")
    merge: bool = _switch(PASSAGES, "Join a record's strings, so that they fill passages together.")
    template: dict[str, str] = _setting(
        {}, PASSAGES, p.by_name(p.text), "[NAME=]TEMPLATE",
        "Special tokens, as in '<s> $A </s>'. Default: the tokenizer's own.", repeatable=True)
    layout: str = _choice("padded", PASSAGES, ("padded", "packed"), "One passage a row, or several.")
    store_text: bool = _switch(PASSAGES, "Keep the text too, compressed, so that a passage can be shown.")
    rows_per_shard: int | None = _setting(None, PASSAGES, p.whole(1), "N", "Default: about 64 MB of rows.")

    offsets: bool = _switch(TARGETS, "Give batches offset_mapping and word_ids.")
    spans: str | None = _field("A list of {start, end, label}, which become BIO labels.", TARGETS)
    word_labels: str | None = _field("A label for each word, where the text is a list of words.", TARGETS)
    answer: str | None = _field("SQuAD's {text, answer_start}, or a list of them.", TARGETS)
    chat: dict[str, tuple[str, ...]] = _setting(
        {}, TARGETS, p.by_name(p.comma_list), "[NAME=]FIELD[,FIELD]",
        "Messages for the tokenizer's chat template. The assistant's become labels.", repeatable=True)

    build_vocab: bool = _switch(TOKENS, "Count a word-level vocabulary from the corpus.")
    min_count: int = _setting(1, TOKENS, p.whole(1), "N", "Leave out rarer words.", needs="build_vocab")
    vocab_size: int | None = _setting(
        None, TOKENS, p.whole(6), "N", "At most this many tokens, control ones included.", needs="build_vocab")
    vocab_from: str | None = _setting(
        None, TOKENS, p.field_name, "NAME", "Count only this collection.", needs="build_vocab")
    add_tokens: tuple[str, ...] = _setting(
        (), TOKENS, p.tokens, "A,B", "Add marker tokens, such as <subj>, to the vocabulary.", repeatable=True)
    normalize: str = _choice("nfc", TOKENS, ("nfc", "none"), "Unicode normalization of the text.")
    allow_special: bool = _switch(TOKENS, "Let control tokens typed in the text, such as [SEP], get their ids.")

    stem: bool = _switch(MORPHEMES, "Give verbs and adjectives in dictionary form.", needs="analyzer")
    tags: bool = _switch(MORPHEMES, "Write each morpheme as morph/TAG.", needs="analyzer")
    keep_tags: tuple[str, ...] = _setting(
        (), MORPHEMES, p.comma_list, "A,B", "Keep only morphemes with these tags.", needs="analyzer")
    user_dict: str | None = _setting(
        None, MORPHEMES, p.path, "FILE", "Words to keep whole: one a line, then a tab and its tag.",
        needs="analyzer", is_path=True)
    jvm_heap: int = _running(512, p.whole(16), "MB", "Java's memory in each worker.", MORPHEMES)

    companies: str | None = _setting(
        None, FILINGS, p.path, "CORPCODE.zip", "Resolve company names and stock codes with OpenDART's list.",
        is_path=True)
    filing_list: str | None = _setting(
        None, FILINGS, p.path, "list.json", "Take each filing's day, company and report name from OpenDART's list.",
        is_path=True)
    section: str | None = _setting(
        None, FILINGS, p.pattern, "REGEX", "Keep sections whose title matches, with their subsections.")
    tables: str = _choice("keep", FILINGS, ("keep", "drop"), "A kept table gives a line for each row.")

    strip_html: bool = _switch(CLEANING, "Remove HTML tags and decode entities in text fields.")
    clean: str | None = _choice(None, CLEANING, ("news",), "Remove bylines, photo credits and copyright footers.")
    mask: tuple[str, ...] = _setting(
        (), CLEANING, p.some_of("phone", "email", "rrn", "card"), "phone,email,rrn,card",
        "Replace these kinds of personal data with a fixed word.", repeatable=True)
    min_chars: int = _setting(0, CLEANING, p.whole(0), "N", "Drop records with fewer characters.")
    min_hangul: float = _setting(0, CLEANING, p.share, "SHARE", "Drop records with less Hangul.")
    dedup: bool = _switch(CLEANING, "Drop exact repeats within a collection.")
    near_dedup: float | None = _setting(
        None, CLEANING, p.similarity, "SHARE", "Drop records at least this similar to one that stays. 0.8 suits news.")
    holdout: tuple[str, ...] = _setting(
        (), CLEANING, p.several(p.field_name), "NAME", "Drop from other collections what repeats a record of this one.",
        repeatable=True)
    map: tuple[str | Callable[..., Any], ...] = _setting(
        (), CLEANING, p.several(p.function), "FILE.py:FUNCTION",
        "Run on each record: a dict in; a dict, a list of them or None out.", repeatable=True, is_path=True)
    max_rejects: int = _running(0, p.whole(0), "N", "Let this many bad records into rejects.jsonl.", CLEANING)
    max_record_bytes: int = _setting(
        128 << 20, CLEANING, p.size, "N", "Refuse a larger record, unpacked. Default: 128MB.")

    append: bool = _switch(RUNNING, "Add the inputs to the dataset at -o, by its own recipe.", in_recipe=False)
    check: bool = _switch(RUNNING, "Build nothing. Exit 0 if the output is current, else 1.", in_recipe=False)
    max_unknown_rate: float | None = _running(None, p.share, "SHARE", "Fail if more tokens are unknown.")
    max_cut_rate: float | None = _running(None, p.share, "SHARE", "Fail if more tokens are cut.")
    cache: bool = _running(True, p.switch, "", "Keep nothing between builds.")
    cache_size: int = _running(20 << 30, p.size, "SIZE", "The most that the cache holds. Default: 20GB.")
    watchdog: int = _running(300, p.whole(1), "SECONDS", "Fail if a worker is stuck for so long.")
    scheduler: str | None = _running(None, p.text, "ADDRESS", "Encode on this Dask cluster.")
# fmt: on

    @property
    def locates_tokens(self) -> bool:
        """Whether the build must know where in its text each token lies."""
        return self.store_text or self.offsets or self.target not in (None, "word_labels")

    @property
    def target(self) -> str | None:
        """The setting that gives tokens their targets."""
        return next((name for name in TARGET_SETTINGS if getattr(self, name)), None)

    @property
    def texts(self) -> dict[str, tuple[str, ...]]:
        return self.chat or self.text

    @property
    def similarity(self) -> float:
        """From which a record is a near copy, or 0 if none are looked for."""
        return self.near_dedup or (HOLDOUT_SIMILARITY if self.holdout else 0)

    @property
    def compares(self) -> bool:
        """Whether records are compared with each other."""
        return self.dedup or bool(self.similarity)

    @property
    def respells(self) -> bool:
        """Whether the morphemes, put together, may differ from the text."""
        return self.analyzer is not None and (self.stem or not analyzers.engine_named(self.analyzer).keeps_spelling)


DECLARATIONS: dict[str, Declaration] = {setting.name: setting.metadata[""] for setting in fields(Settings)}


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")

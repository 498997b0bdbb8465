"""What manifest.json holds, as typed values. Fields are written in the order in which they stand here.

A key that has no field is ignored, and a field that the file lacks gets its default. So a counter may be added
to a report, and older datasets still show.
"""

from dataclasses import dataclass, field, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

Value = TypeVar("Value")


@dataclass(frozen=True)
class Template:
    """The special tokens of `prefix A suffix`, or of `prefix A middle B suffix`."""

    prefix: tuple[int, ...] = ()
    middle: tuple[int, ...] = ()
    suffix: tuple[int, ...] = ()
    token_types: tuple[int, int] = (0, 0)
    middle_of_first_type: int = 0

    @property
    def ids(self) -> tuple[int, ...]:
        return self.prefix + self.middle + self.suffix


@dataclass(frozen=True)
class ColumnInfo:
    type: str  # int64, float64 or string.
    level: str  # record or passage.


@dataclass(frozen=True)
class ShardInfo:
    file: str
    rows: int


@dataclass(frozen=True)
class CollectionInfo:
    record_set: str  # The same for collections that share record numbers.
    labelled: bool
    max_length: int
    records: int
    passages: int
    tokens: int
    template: Template
    columns: dict[str, ColumnInfo]
    shards: list[ShardInfo]
    dated: bool = False
    text_files: list[ShardInfo] | None = None  # A row there is a passage.
    token_files: list[ShardInfo] | None = None  # Likewise.
    token_columns: tuple[str, ...] = ()  # Of offsets, labels and learned.

    @property
    def holds_pairs(self) -> bool:
        return self.columns.get("pair_start") == ColumnInfo("int64", "passage")

    @property
    def holds_answers(self) -> bool:
        return self.columns.get("start_position") == ColumnInfo("int64", "passage")

    @property
    def labels_tokens(self) -> bool:
        return "labels" in self.token_columns or "learned" in self.token_columns

    @property
    def rows(self) -> int:
        return sum(shard.rows for shard in self.shards)


@dataclass(frozen=True)
class CollectionReport:
    empty_records: int = 0
    text_tokens: int = 0
    tokens_cut: int = 0
    unknown_tokens: int = 0
    dropped_characters: int = 0
    typed_controls: int = 0
    passed_through: int = 0
    doubled_specials: int = 0
    spans_inside_tokens: int = 0
    targets_lost: int = 0  # Spans, words and answers that have no token.
    answers_cut: int = 0  # That no window holds whole.
    conversations_cut: int = 0
    nothing_to_learn: int = 0
    text_bytes: int = 0  # With --store-text.
    unknown_words: dict[str, int] = field(default_factory=dict)

    @property
    def unknown_rate(self) -> float:
        return self.unknown_tokens / max(1, self.text_tokens)

    @property
    def cut_rate(self) -> float:
        return self.tokens_cut / max(1, self.text_tokens)


@dataclass(frozen=True)
class UnmatchedNames:
    names: int = 0
    commonest: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class TokenizerReport:
    """What advice about it must know."""

    warnings: list[str] = field(default_factory=list)
    has_only_words: bool = False
    splits_syllables: bool = False
    template_example: str = ""


@dataclass(frozen=True)
class ChangeExample:
    origin: str
    text: str


@dataclass(frozen=True)
class BuildReport:
    rejects: int = 0
    duplicates: int = 0
    filtered: int = 0
    filings: int = 0
    filings_without_code: int = 0
    filings_without_company: int = 0
    no_section: int = 0
    html: int = 0
    bigkinds: int = 0
    odd_dates: int = 0
    short_years: int = 0
    surrogates: int = 0
    dated_by_receipt: int = 0
    listed_filings: int = 0
    stripped_texts: int = 0
    cleaned_texts: int = 0
    cleaned_characters: int = 0
    masked_phone: int = 0
    masked_email: int = 0
    masked_rrn: int = 0
    masked_card: int = 0
    personal_keys: int = 0
    dropped: dict[str, dict[str, int]] = field(default_factory=dict)  # Records, by their set and the reason.
    examples: dict[str, list[ChangeExample]] = field(default_factory=dict)  # By step.
    unused_dates: list[str] = field(default_factory=list)
    wrapping_lists: list[str] = field(default_factory=list)
    tokenizer: TokenizerReport = field(default_factory=TokenizerReport)
    section_titles: list[str] = field(default_factory=list)
    unknown_companies: UnmatchedNames = UnmatchedNames()
    ambiguous_companies: UnmatchedNames = UnmatchedNames()
    collections: dict[str, CollectionReport] = field(default_factory=dict)

    def of(self, collection: str) -> CollectionReport:
        return self.collections.get(collection, CollectionReport())


@dataclass(frozen=True)
class InputInfo:
    name: str
    collection: str | None
    bytes: int
    xxh3: str


@dataclass(frozen=True)
class FileInfo:
    bytes: int
    sha256: str


@dataclass(frozen=True, kw_only=True)
class Manifest:
    recipe: dict[str, Any] = field(default_factory=dict)  # Settings by name, with digests in place of paths.
    versions: dict[str, str] = field(default_factory=dict)
    inputs: list[InputInfo] = field(default_factory=list)
    imports: dict[str, str] = field(default_factory=dict)  # Of --map: digests, by their paths from its folder.
    chunks: int = 0
    parts: int = 1  # The builds that it was put together from.
    pad_id: int
    vocab_size: int
    special_ids: dict[str, int] = field(default_factory=dict)
    classes: list[str] | None = None
    collections: dict[str, CollectionInfo]
    signature_files: dict[str, list[ShardInfo]] = field(default_factory=dict)  # By record set. A row is a record.
    report: BuildReport = BuildReport()
    files: dict[str, FileInfo] = field(default_factory=dict)
    objects: dict[str, str] = field(default_factory=dict)  # Where each file lies, if it was written at a URL.

    def place_of(self, name: str) -> str:
        return self.objects.get(name, name)


def from_json(kind: type[Value], value: Any) -> Value:
    """Raises TypeError or AttributeError if the value has another structure."""
    container, parts = get_origin(kind), get_args(kind)
    if container is UnionType:  # With None.
        value = None if value is None else from_json(parts[0], value)
    elif is_dataclass(kind):
        value = kind(**{name: from_json(hint, value[name]) for name, hint in _hints(kind).items() if name in value})
    elif container is dict:
        value = {key: from_json(parts[1], item) for key, item in value.items()}
    elif container in (list, tuple):
        value = container(from_json(parts[0], item) for item in value)
    return value


_hints = cache(get_type_hints)

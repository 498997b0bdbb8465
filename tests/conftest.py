import itertools
import shutil

import pytest
from support import WORDS

import ktok
from ktok.builder import plan


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KTOK_CACHE", str(folder))
        yield folder


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def own_cache(cache, tmp_path, monkeypatch):
    """No chunks, but the tokenizers that earlier tests resolved."""
    folder = tmp_path / "cache"
    shutil.copytree(cache, folder, ignore=shutil.ignore_patterns("chunks", "morphemes", "memos", "locks"))
    monkeypatch.setenv("KTOK_CACHE", str(folder))
    return folder


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(plan, "CHUNK_BYTES", 2000)


@pytest.fixture(scope="session")
def vocab(tmp_path_factory):
    """A cased WordPiece vocabulary that spells all Hangul and ASCII, and does not pad with 0."""
    letters = [chr(n) for n in (*range(33, 127), *range(0xAC00, 0xD7A4))]
    tokens = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{letter}" for letter in letters)]
    path = tmp_path_factory.mktemp("tokenizer") / "vocab.txt"
    path.write_text("\n".join(tokens + [word for word in WORDS if word.isalpha()]) + "\n", "utf-8")
    return path


@pytest.fixture(scope="session")
def tokenizer(vocab):
    from transformers import BertTokenizer

    tokens = vocab.read_text("utf-8").split("\n")[:-1]
    return BertTokenizer({token: number for number, token in enumerate(tokens)}, do_lower_case=False)


@pytest.fixture
def build(tmp_path, vocab):
    """Builds into a new folder, and opens it."""
    numbers = itertools.count()

    def run(*inputs, **settings):
        if not settings.get("build_vocab"):
            settings.setdefault("tokenizer", vocab)
        settings.setdefault("workers", 1)
        return ktok.open(ktok.build(inputs, tmp_path / f"built-{next(numbers)}", **settings).output)

    return run

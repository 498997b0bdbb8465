"""Helpers, and plain references that share no code with ktok."""

import json
import logging
import os
import random
import re
import shlex
import subprocess
import sys
import time
import unicodedata
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "examples" / "data"
SHARED = ROOT.parent / "shared"
DATA = SHARED / "data"
KLUE = DATA / "tokenizers" / "klue-roberta"
KOBART = DATA / "tokenizers" / "kobart" / "model.json"
KOBERT = DATA / "tokenizers" / "kobert"
KOELECTRA = DATA / "tokenizers" / "koelectra-v3" / "vocab.txt"
QWEN, POLYGLOT, MISTRAL = (DATA / "tokenizers" / name for name in ("qwen3", "polyglot-ko", "mistral"))
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"

needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="needs the real corpora and tokenizers in ../shared")

WORDS = ["매출이", "늘었다.", "반도체", "공장을", "증설한다", "영업이익은", "3.5%", "줄었다.", "R&D", "선박", "계약"]
ODD = [
    *" \t\n\r\x00\x02\x1f\x7f\x85\xa0\xad\u2003\u200b\u200d\u2028\u3000\ufeff\ufffd\ufe0f",
    *"\u0301\u0323\u1100\u1161\u11a8\u3099\u0600\u0e33\uff9e\U0001f3fd\U000e0041\U000f02b1\U00020000",
    *"ㄱㅋㅠㅏㆍ㈜㉠㎡½²ﬁﷺİΣßéÅ¨中樂Ａ😀🤣▁#.,-_:;()<>[]'\"`…·‘’",
    *["  ", "\r\n", "##", ":)", ":-)", ": =", "l^o", "^^", "ㅠㅠ", "<unused1>", "000", "111", "BI", "뷁쉥"],
]


def odd_texts(seed, count, extra=()):
    """Korean words mixed with what normalizers treat specially, and any code point at all."""
    chance = random.Random(seed)

    def piece():
        kind = chance.random()
        if kind < 0.4:
            return chance.choice(WORDS) + chance.choice(["", " "])
        if kind < 0.9:
            return chance.choice([*ODD, *extra]) * chance.choice([1] * 20 + [2, 3, 120, 1100])
        return chr(chance.choice([chance.randrange(0x3400), chance.randrange(0xE000, 0x20000)]))

    return ["".join(piece() for _ in range(chance.randrange(12))) for _ in range(count)]


def sentences(seed, count, words=12):
    chance = random.Random(seed)
    return [f"{n} " + " ".join(chance.choices(WORDS, k=chance.randint(1, words))) for n in range(count)]


def documented(test):
    """The blocks of the manual that name this test as the one that runs them."""
    pages = [*sorted(ROOT.glob("README*.md")), *sorted(ROOT.glob("docs/*.md"))]
    block = re.compile(rf"<!-- tested by: {test} -->\n```\w+\n(.*?)```", re.DOTALL)
    found = [code for page in pages for code in block.findall(page.read_text("utf-8"))]
    assert found, f"no page names {test}"
    return found


def commands_in(code):
    """Each as its words, without a comment."""
    return [shlex.split(line, comments=True) for line in code.replace("\\\n", " ").splitlines()]


def nfc(text):
    return unicodedata.normalize("NFC", text)


def write_jsonl(path, records):
    lines = (json.dumps({"text": r} if isinstance(r, str) else r, ensure_ascii=False) + "\n" for r in records)
    path.write_text("".join(lines), "utf-8")
    return path


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


def news_texts():
    return [record["text"] for record in read_jsonl(DATA / "news-dart.jsonl") if record["kind"] == "news"]


def windows(ids, room, overlap=0):
    found = [ids[:room]] if ids else []
    start = 0
    while start + room < len(ids):
        start += room - overlap
        found.append(ids[start : start + room])
    return found


def passages_of(collection, record):
    return [collection[number].tolist() for number in collection.record(record)]


def all_passages(collection):
    return [collection[number].tolist() for number in range(len(collection))]


def words_of(data, name="default"):
    """Each record's tokens as strings."""
    vocabulary = json.loads((data.path / "tokenizer" / "tokenizer.json").read_bytes())["model"]["vocab"]
    words, collection = {number: word for word, number in vocabulary.items()}, data[name]
    return [[words[n] for ids in passages_of(collection, r) for n in ids] for r in range(collection.records)]


def spelled(data, name="default"):
    """Each record's tokens, with the pieces of a word joined."""
    return [" ".join(words).replace(" ##", "") for words in words_of(data, name)]


def files_of(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def shards_of(data):
    wanted = ("shard", "index", "groups")
    return {name: raw for name, raw in files_of(data.path).items() if any(word in name for word in wanted)}


def command(*arguments, chunk_bytes=None):
    if chunk_bytes is None:
        return [sys.executable, "-m", "ktok", *map(str, arguments)]
    code = f"from ktok.builder import plan; plan.CHUNK_BYTES = {chunk_bytes}; import ktok.__main__"
    return [sys.executable, "-c", code, *map(str, arguments)]


def cli(*arguments, chunk_bytes=None, **options):
    done = subprocess.run(
        command(*arguments, chunk_bytes=chunk_bytes), capture_output=True, text=True, timeout=300, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def invoke(*arguments):
    """The command in this process. An exception that would show as a traceback is raised."""
    from click.testing import CliRunner

    from ktok.cli.main import main

    log = logging.getLogger("ktok")
    try:
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    finally:
        log.handlers[:], log.propagate = [], True
        log.setLevel(logging.NOTSET)


@cache
def checked(kernel):
    """A kernel that raises IndexError where it reaches outside a buffer."""
    os.environ["NUMBA_OPT"] = "0"
    from ktok.native.compiling import compile_kernel
    from ktok.native.kernel import MachineCode

    return MachineCode(kernel, compile_kernel(kernel, check_bounds=True))


DIRECT = """
import json, sys
name, texts, options = json.load(sys.stdin)
if name == "mecab":
    import mecab_ko
    tagger = mecab_ko.Tagger()
    pos = lambda text: [line.replace(",\\t", "\\0\\t", 1).split(",")[0].replace("\\0", ",").split("\\t")
                        for line in tagger.parse(text).split("\\n")[:-2]]
elif name == "kiwi":
    import kiwipiepy
    kiwi = kiwipiepy.Kiwi()
    pos = lambda text: [(token.form, token.tag) for token in kiwi.tokenize(text)]
else:
    from konlpy import tag
    pos = getattr(tag, name.capitalize())().pos
print(json.dumps([["/".join(morpheme) for morpheme in pos(text, **options)] for text in texts]))
"""


def direct(name, texts, **options):
    """An analyzer's own call, in a process of its own."""
    given = json.dumps([name, texts, options])
    return json.loads(subprocess.check_output([sys.executable, "-c", DIRECT], input=given, text=True).splitlines()[-1])


@contextmanager
def dask_cluster(folder, has_own_folders=False):
    """Two worker processes on the loopback address. Gives its address, and the workers."""
    from distributed import Client

    def start(name, *arguments):
        (home := folder / name).mkdir()
        own = {"HOME": home, "XDG_CACHE_HOME": home, "TMPDIR": home} if has_own_folders else {}
        command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", folder / "scheduler.json"]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        # Another cache path, to show that workers use the one that the build sends.
        environment = os.environ | own | {"KTOK_CACHE": home / "cache"}
        return psutil.Popen(command, env=environment, cwd=home if own else folder, stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "scheduler", "--port", "0")]
    processes += [start(f"worker{number}", "worker", "--nthreads", "1", "--no-nanny") for number in range(2)]
    try:
        with Client(scheduler_file=folder / "scheduler.json", set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, processes[1:]
    finally:
        for process in processes:
            if process.poll() is None:
                process.kill()
            process.wait()


def all_gone(processes):
    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, processes))


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result

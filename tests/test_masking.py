"""--mask. The numbers and addresses are made up."""

import random

import pytest
from support import SAMPLES, files_of, invoke, shards_of, write_jsonl

import ktok
from ktok.cleaning.personal import WORDS, masked

ALL = ",".join(WORDS)
PERSONAL = {
    "phone": [
        *("010-1234-5678", "01012345678", "010 1234 5678", "010.1234.5678", "010 - 1234 - 5678", "010-12345678"),
        *(
            "011-123-4567",
            "02-123-4567",
            "02)1234-5678",
            "(02) 1234-5678",
            "(031)123-4567",
            "0311234567",
            "070-1234-5678",
        ),
        *("+82-10-1234-5678", "+82 10 1234 5678", "+821012345678", "+82 (0)2 123 4567", "(+82) 010-1234-5678"),
        *(
            "+82-(2)-123-4567",
            "82-2-123-4567",
            "０１０－１２３４－５６７８",
            "＋８２ １０ １２３４ ５６７８",
            "010–1234–5678",
            "0505-123-4567",
        ),
    ],
    "email": [
        "nuri@garam.example",
        "Nuri.Kim+news@mail.garam.co.example",
        "01012345678@garam.example",
        "ｎｕｒｉ＠ｇａｒａｍ．ｅｘａｍｐｌｅ",
    ],
    "rrn": [
        "900101-1234567",
        "9001011234567",
        "900101 - 2234567",
        "000229-3234567",
        "851231 6234567",
        "９００１０１－１２３４５６７",
    ],
    "card": ["4111-1111-1111-1111", "4111 1111 1111 1111", "5555555555554444", "3782-822463-10005", "378282246310005"],
}
HARMLESS = [
    *(
        "1,012,345,678원",
        "9001011234567원",
        "4111111111111111원",
        "2023-03-15 10:00",
        "2023.03.15",
        "2021~2023",
        "20230315001104",
    ),
    *("20230315001106", "005930", "031820 1234", "00126380", "124-81-00998", "1248100998", "0.0212345678", "1588-1234"),
    *(
        "법인등록번호 110111-1234567",
        "법인등록번호: 1101111234567",
        "법인등록번호 | 110111-1234567",
        "법인 등록번호는 110111-1234567",
    ),
    *(
        "901301-1234567",
        "000229-1234567",
        "900101-9234567",
        "4111-1111-1111-1112",
        "2016 2017 2018 2016",
        "제2023-02-1234-5678호",
    ),
    *("1588-1515 / 1644-1515", "@garam", "10개@1.5달러", "https://garam.example/news/9001011234567"),
]


@pytest.mark.parametrize("around", ["{}", "연락처:{}입니다.", "(문의 {})", "2023년 3월 15일, {}, 100명", "a\n{}\n1"])
def test_what_goes_and_what_stays(around):
    for kind, forms in PERSONAL.items():
        assert [form for form in forms if masked(around.format(form), WORDS) != around.format(WORDS[kind])] == []
    assert [form for form in HARMLESS if masked(around.format(form), WORDS) != around.format(form)] == []


def test_only_the_kinds_that_are_asked_for():
    text = "010-1234-5678 010-2345-6789 a@garam.example 주민(법인)등록번호 900101-1234567"
    assert masked(text, ["phone"]) == "[전화번호] [전화번호] a@garam.example 주민(법인)등록번호 900101-1234567"
    assert masked(text, ["rrn", "email"]) == "010-1234-5678 010-2345-6789 [이메일] 주민(법인)등록번호 [주민등록번호]"


def test_a_build_masks_as_the_patterns_do(build, tmp_path):
    """It gives them only some of the texts."""
    chance, forms = random.Random(0), [form for forms in PERSONAL.values() for form in forms] + HARMLESS
    texts = forms + ["".join(chance.choices([*forms, *["가", " ", "1", "ㅡ"] * 20], k=3)) + "." for _ in range(2000)]
    data = build(write_jsonl(tmp_path / "a.jsonl", texts), mask=ALL)
    counts = build.result.summary["masked"]
    assert shards_of(data) == shards_of(build(write_jsonl(tmp_path / "b.jsonl", [masked(t, WORDS) for t in texts])))
    assert counts == {kind: sum(masked(text, WORDS).count(word) for text in texts) for kind, word in WORDS.items()}
    assert ktok.encode(data, texts[0]) == [data["default"][0].tolist()]


def test_it_appears_in_no_output(tmp_path):
    secret = "전화 010-9876-5432 또는 secret&#64;garam.example 900101-<b>1</b>987654 끝"
    records = [
        {"text": secret, "more": [secret, "\n010-9876-5432"], "date": "2023-03-15"},
        {"text": "늘었다.\n김누리 기자 secret@garam.example", "date": "2023-03-15"},
        {"text": "가", "date": "010-9876-5432"},
        {"text": "가", "date": "가" * 47 + "010-9876-5432 끝끝끝"},
    ]
    write_jsonl(tmp_path / "a.jsonl", records)
    filing = (SAMPLES / "backtest" / "filings" / "20220318900001.xml").read_text("utf-8")
    (tmp_path / "20220318900001.xml").write_text(filing.replace("</TITLE>", " 010-9876-5432</TITLE>"), "utf-8")
    flags = ["build", "a.jsonl", "20220318900001.xml", "--mask", ALL, "--clean=news", "--strip-html", "--store-text"]
    flags += ["--keep=text", "--keep=more", "--date=date", "--build-vocab", "--vocab-size=9"]
    refused, built = invoke(*flags), invoke(*flags, "--max-rejects=2")
    assert (refused.exit_code, built.exit_code) == (1, 0) and "[전화번호]" in refused.stderr
    printed = [refused, built, invoke("show", "a.ktok", "--examples"), invoke("stats", "a.ktok")]
    printed += [invoke("show", "a.ktok", "--passage", 0)]
    assert "전화 [전화번호] 또는 [이메일] [주민등록번호] 끝" in printed[-1].stdout
    outputs = [*files_of(tmp_path / "a.ktok").values(), *(done.output.encode() for done in printed)]
    outputs += [text.encode() for c in ktok.open("a.ktok").values() for text in c.text(range(len(c)))]
    assert not [word for word in (b"010-9", b"987654", b"secret") for output in outputs if word in output]


def test_an_error_of_map_is_masked(build, tmp_path):
    with pytest.raises(ktok.KtokError, match=r"ValueError.*'\[전화번호\]'"):
        build(
            write_jsonl(tmp_path / "a.jsonl", ["010-9876-5432"]), mask="phone", map=lambda record: int(record["text"])
        )


def test_ids_are_left_with_a_warning(build, tmp_path):
    data = build(write_jsonl(tmp_path / "a.jsonl", [{"id": "a@garam.example", "text": "가"}]), mask=["email"])
    assert data["default"].id(0) == "a@garam.example"
    assert any("look like personal data" in warning for warning in build.result.summary["warnings"])
    with pytest.raises(ktok.UsageError, match="phone, email, rrn, card"):
        build(tmp_path / "a.jsonl", mask="name")

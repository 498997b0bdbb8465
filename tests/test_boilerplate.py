"""--clean news. The stories, outlets and names are model-written."""

import json
import subprocess
import sys

import numpy as np
import pytest
from support import SAMPLES, checked, invoke, odd_texts, shards_of, write_jsonl

import ktok
from ktok.cleaning.edits import edited
from ktok.cleaning.news import SIGNS, find_boilerplate
from ktok.format.strings import Strings
from ktok.native.searching import MARK_HOLDERS

STORY = '가람전자가 공장을 늘린다. 회사는 "수요가 많다"고 밝혔다.'
OPENINGS = [
    "(서울=가람통신) 김누리 기자 =",
    "(세종=연합뉴스) 김누리 박하늘 기자 =",
    "(뉴욕=가람뉴스) 남궁하늘 특파원 =",
    "[서울=뉴시스]김누리 기자 =",
    "(서울=통신사) 이름 기자 =",
    "(서울=가람일보)",
    "【부산=가람통신】 김누리 기자 =",
    "[가람일보 김누리 기자]",
    "[매체 이름 기자]",
    "[GARAM=김누리 기자]",
    "[가람경제 | 김누리 인턴기자]",
    "[가람뉴스=김누리·박하늘 객원기자]",
    "[김누리기자]",
    "(가람일보=김누리 기자)",
    "김누리 기자 =",
    "[사진=가람전자] [가람일보 김누리 기자]",
    "사진=가람뉴스",
]
CLOSINGS = [
    "김누리 기자 nuri@garam.example",
    "가람일보 김누리 기자 (nuri@garam.example)",
    "김누리 기자(nuri.kim@news.garam.example)",
    "/김누리 기자 nuri@garam.example",
    "세종=김누리 기자",
    "김누리 선임기자",
    "nuri@garam.example",
    "김누리 nuri@garam.example",
    "사진=가람전자 제공",
    "/사진=가람뉴스",
    "(사진=가람전자)",
    "[사진 제공 = 가람전자]",
    "[AP=연합뉴스]",
    "[가람전자 제공. 재판매 및 DB 금지]",
    "무단 전재 및 재배포 금지",
    "무단전재·재배포를 금지합니다.",
    "<저작권자(c) 가람통신, 무단 전재-재배포, AI 학습 및 활용 금지> 2023/05/04 11:33 송고",
    "[ⓒ 가람일보 & garam.example, 무단전재 및 재배포 금지]",
    "- Copyrights ⓒ 가람일보 & garam.example, 무단 전재 및 재배포 금지 -",
    "※ 저작권자 ⓒ. 무단 전재-재배포 금지",
    "저작권자 © 가람일보 무단전재 및 재배포 금지",
    "<ⓒ 바른언론 가람통신. 무단전재-재배포 금지>",
    "Copyright © 가람일보. All rights reserved. 무단 전재 및 재배포 금지.",
    "ⓒ가람일보",
    "▶ 네이버에서 가람일보 구독하기",
    "네이버에서 가람일보 [구독하기▶]",
    "■ 제보하기",
    "제보는 카카오톡 garamjebo",
    "김누리 기자 nuri@garam.example ▶ 가람일보 구독하기 ⓒ 가람일보, 무단 전재 및 재배포 금지",
]
STORIES = [
    "국회는 기사의 무단 전재 및 재배포 금지 조항을 신설했다.",
    "무단 전재 및 재배포 금지 조항은 내년에 시행된다.",
    "법원, 기사 무단 전재 금지",
    "김누리 기자가 올해의 기자상을 받았다.",
    "상을 받은 사람은 가람일보 김누리 기자",
    "김누리 기자 nuri@garam.example 주소로 협박 편지가 왔다.",
    "문의는 help@garam.example",
    "사진=기록이라는 공식이 깨졌다.",
    "그는 '사진=기록'이라고 썼다.",
    "[기자수첩] 물가(2020=100)가 올랐다(단위=억원).",
    "김누리(전 가람일보 기자) 씨가 대변인이 됐다.",
    "네이버에서 신문을 구독하기 시작한 독자가 늘었다.",
    "▶ 구독 경제가 커진다",
    "ⓐ 매출 ⓑ 이익\nⓒ 부채 비율",
    "저작권자 동의 없이 쓸 수 없다.",
    "경찰은 시민의 제보를 기다리고 있다.",
    "  앞뒤의 빈칸도  그대로다. \n\n",
]


def cleaned(text):
    return edited(text, find_boilerplate(text))


@pytest.mark.parametrize("gap", [" ", "\n", "\r\n\r\n"])
def test_forms(gap):
    assert [form for form in OPENINGS if cleaned(f"{form}{gap}{STORY}") != STORY] == []
    assert [form for form in CLOSINGS if cleaned(f"{STORY}{gap}{form}") != STORY] == []
    assert cleaned(gap.join([OPENINGS[0], STORY, "[사진=가람전자]", STORY, *CLOSINGS[::7]])) == STORY + gap + STORY


def test_a_story_that_has_such_words_stays():
    for text in STORIES:
        assert [cleaned(whole) for whole in (text, f"{STORY} {text}\n{STORY}")] == [text, f"{STORY} {text}\n{STORY}"]


def test_in_a_build(build, tmp_path, either_path):
    texts = [f"{form} {STORY}" for form in OPENINGS] + [f"{STORY}{form}" for form in CLOSINGS if not form[0].isalpha()]
    texts += [f"{STORY}\n{form}" for form in CLOSINGS]
    data = build(write_jsonl(tmp_path / "a.jsonl", [*texts, *STORIES, CLOSINGS[0]]), clean="news")
    assert shards_of(data) == shards_of(build(write_jsonl(tmp_path / "b.jsonl", [STORY] * len(texts) + STORIES + [""])))
    assert ktok.encode(data, texts[0]) == [data["default"][0].tolist()]
    assert f"from {len(texts) + 1} texts" in invoke("show", data.path).stdout
    [first, *_] = json.loads(invoke("show", data.path, "--examples", "--json").stdout)
    assert first == {"step": "--clean", "origin": "a.jsonl:1", "text": OPENINGS[0]}


def test_filings_stay_as_they_are(build):
    assert shards_of(build(SAMPLES / "filings", clean="news")) == shards_of(build(SAMPLES / "filings"))


def test_the_search_for_signs():
    signs = Strings.of(SIGNS)
    for texts in (odd_texts(1, 300, SIGNS), ["="], ["", "기자"], ["가"], []):
        content, marks = Strings.of(texts), np.zeros(len(texts), np.uint8)
        checked(MARK_HOLDERS)(content.data, content.offsets, signs.data, signs.offsets, marks)
        assert all(mark for text, mark in zip(texts, marks) if any(sign in text for sign in SIGNS))
        assert marks.sum() <= len(texts) / 2 + 1


def test_long_adversarial_text_ends():
    """Quadratic work on 200,000 characters would take hours."""
    units = [
        *"[(<=@ⓒ▶ \n.a1-가",
        "기자 ",
        "[가 기자",
        "(가=",
        "a@",
        "a@a.",
        "다.",
        "무단 ",
        "010-",
        "1 ",
        "1111 ",
        "사진=",
    ]
    units += [
        "[가나 기자]",
        "김누리 기자\n",
        "다. a@b.cd",
        "네이버",
        "ⓒ 가 ",
        "김가람 ",
        "900101-1234567 ",
        "Copyright ",
    ]
    code = (
        "import sys; from ktok.cleaning import news, personal\n"
        "for unit in sys.argv[1:]:\n"
        "    text = unit * (200_000 // len(unit)) + '기자=@'\n"
        "    news.find_boilerplate(text), personal.masked_message(text, personal.WORDS)\n"
        "print('done')"
    )
    assert subprocess.check_output([sys.executable, "-c", code, *units], timeout=300) == b"done\n"

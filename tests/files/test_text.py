import gzip

import pytest

from solution.errors import InputError
from solution.files.text import numbered_lines, read_text
from tests.files.saving import saved
from tests.support import SAMPLES

CHINESE = [
    "你好，在吗\n",
    "好\t1\n坏\t2\n",
    "卧槽！爆炸！\n",
    (SAMPLES / "sessions.txt").read_text(),
]
WESTERN = ["café au lait\n", "title,price\nGröße M,£5\n", "it’s “fine”\n", "Acme™ kettle\n"]


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gbk"]
)
@pytest.mark.parametrize("text", CHINESE, ids=range(len(CHINESE)))
def test_short_chinese_files(text, encoding):
    assert read_text(saved(text.encode(encoding))) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("text", WESTERN)
def test_short_western_files(text, encoding):
    assert read_text(saved(text.encode(encoding))) == text


@pytest.mark.parametrize(
    "title",
    [
        "Acme™ steel kettle with a lid, two litres, for gas hobs",
        "Acme® mug and Bolt® lid",
        "!?!?!?!?",
        "（╯°□°）╯︵ ┻━┻\n",
        "\\n" * 300,
    ],
)
def test_utf_8_is_never_taken_for_anything_else(title, notes):
    assert (read_text(saved(title)), notes) == (title, [])


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
@pytest.mark.parametrize("offset", range(4))
def test_a_long_file_whose_chinese_starts_late(encoding, offset):
    text = "plain words\n" * 9000 + " " * offset + "今天的天气很好，我们出去走走吧\n" * 9000
    assert read_text(saved(text.encode(encoding))) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gbk"])
def test_a_file_of_one_word(encoding):
    assert read_text(saved("你好\n".encode(encoding))) == "你好\n"


def test_one_late_accent():
    text = "plain words\n" * 50_000 + "café au lait\n"
    assert read_text(saved(text.encode("cp1252"))) == text


@pytest.mark.parametrize(
    ("encoding", "rows"),
    [
        ("cp1251", "1,Чайник стальной\n2,Кружка красная\n"),
        ("shift_jis", "1,ステンレスのやかんです\n2,赤いマグカップを買う\n3,電気ケトル 大容量\n"),
        ("big5", "1,不鏽鋼水壺\n2,紅色馬克杯\n"),
        ("cp949", "1,스테인리스 주전자\n2,빨간 머그컵\n"),
    ],
)
def test_tables_in_other_scripts(encoding, rows):
    assert read_text(saved(f"sku,title\n{rows}".encode(encoding))) == f"sku,title\n{rows}"


def test_a_guess_is_told_and_can_be_overridden(notes):
    read_text(saved("你好，今天很冷".encode("gbk")))
    assert notes == ["saved.txt is read as gb18030; if it is not that, give --encoding"]
    assert read_text(saved("やかんを買う".encode("shift_jis")), "shift_jis") == "やかんを買う"


def test_bytes_that_do_not_decode_are_named_by_line():
    late = "你好\n".encode() * 20_000 + b"\xff\n"
    with pytest.raises(InputError, match=r"line 20001: not utf-8 text.*--encoding"):
        read_text(saved(late))
    with pytest.raises(InputError, match="line 2: not utf-8 text"):
        read_text(saved(b"tea\ncaf\xe9\n"), "utf-8")


def test_an_archive_is_not_text():
    packed = gzip.compress((SAMPLES / "shop.jsonl").read_bytes(), mtime=0)
    with pytest.raises(InputError, match=r"line 1: not utf-8 text.*--encoding"):
        read_text(saved(packed))


def test_lines_lose_their_endings_and_the_marks_of_joined_files():
    path = saved("\ufeffa\r\n\ufeffb\u2028c\rd")
    assert list(numbered_lines(path)) == [(1, "a"), (2, "b\u2028c"), (3, "d")]

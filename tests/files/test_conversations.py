import json
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from solution.errors import InputError
from solution.files.conversations.reader import read_conversations, read_corpus
from tests.files.saving import CASES, ENCODINGS, NEWLINES, saved

WATER, HOME = ["水 开 了 吗", "已 经 烧 好 了"], ["几 点 到 家", "七 点 半", "那 我 等 你"]


def texts(path):
    return [record.value.texts for record in read_conversations(path)]


def corpus(path):
    return [conversation.texts for conversation in read_corpus(Path(path))]


@given(
    st.lists(
        st.lists(st.sampled_from(["你好", "[哈哈] 是 啊", "好\u2028的"]), min_size=1), min_size=1
    ),
    ENCODINGS,
    NEWLINES,
    st.sampled_from(["", " ", "\u3000\t", "\n"]),
)
def test_sessions_are_the_same_however_they_are_saved(sessions, encoding, newline, separator):
    text = f"\n{separator}\n".join("\n".join(session) for session in sessions) + "\n\n\n"
    Path("saved").write_text(text, encoding=encoding, newline=newline)
    assert texts(Path("saved")) == sessions


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lccc_tab.txt", [WATER, HOME, ["你 吃 了 吗", "刚 吃 完 面 条"]]),
        ("douban.txt", [["在 吗", "水 开 了 吗", "烧好了"]]),
        ("lccc.json", [WATER, HOME, WATER]),
        ("sharegpt.json", [["水开了吗", "烧好了"]]),
        ("hf_personachat.json", [["hi", "i bake"]]),
    ],
)
def test_published_shapes(name, expected):
    assert texts(CASES / name) == expected


@pytest.mark.parametrize(
    "content",
    [
        [WATER, HOME],
        "\n".join(map(json.dumps, [WATER, HOME])),
        [{"dialog": WATER}, {"dialog": HOME}],
        "Query\tReply\n" + "\t".join(WATER) + "\t\n\n" + "\t".join(f'"{text}"' for text in HOME),
    ],
)
def test_the_same_dialogues_in_other_shapes(content):
    assert texts(saved(content)) == [WATER, HOME]


@pytest.mark.parametrize(
    "session",
    [
        ["1 个 人 吗", "2 个"],
        ["你好", "一\t二", "再见"],
        ["甲\t你好", "乙\t你好", "甲\t再见", "乙\t再见"],
    ],
)
def test_a_session_may_hold_numbers_and_tabs(session):
    assert texts(saved("\n".join(session))) == [session]


def test_chat_messages_give_speakers_and_a_persona(notes):
    messages = [
        {"role": "system", "content": "i bake.\ni swim."},
        {"role": "assistant", "content": "Hello."},
        {"role": "User", "content": [{"type": "text", "text": "Hi."}, {"type": "image_url"}]},
        {"role": "user", "content": "Busy?"},
        {"role": "assistant", "content": None},
        {"role": "tool", "content": "{}"},
        {"role": "assistant", "content": "Baking."},
    ]
    first, second = read_conversations(saved(f"{json.dumps({'messages': messages})}\n" * 2))
    assert (first.value.texts, first.value.speakers) == (["Hello.", "Hi. Busy?", "Baking."], "BAB")
    assert (first.value.persona, second.line) == (["i bake.", "i swim."], 2)
    assert "tools' messages" in notes[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ((CASES / "numbered.txt").read_text(), "line 2: has no tab; a turn of ParlAI text is"),
        ("1 hi\n2 hello\n3 bye\n", "line 1: has no tab"),
        ("1 your persona: i bake.\nhi\tho\n", "line 2: ParlAI text should start with a number"),
        ("1\ta\tb\n0\ta\tc\n2\ta\td\n", "line 3: should be 0 or 1"),
        ("0\ta\tb\n0\ta\tc\n", "holds no conversation"),
        ([{"prompt": "hi"}], "line 1: a conversation should be a list of texts"),
        ([["好", 1]], "line 1: a conversation should be a list of texts"),
        ([{"messages": [{"role": "cook", "content": "hi"}]}], "field 'role': should be user"),
    ],
)
def test_what_is_no_conversation_is_named(content, cause):
    with pytest.raises(InputError, match=cause):
        texts(saved(content))


def test_a_table_is_not_taken_for_one_session_in_silence(notes):
    with pytest.raises(InputError, match="has columns separated by commas"):
        texts(saved("query,reply\n在吗,在\n", "chats.csv"))
    assert texts(saved("在吗;在\n好吗;好\n")) == [["在吗;在", "好吗;好"]]
    assert "if it has columns" in notes[0]


def test_a_corpus_is_the_training_split_if_there_is_one(notes):
    assert corpus(CASES / "lccc.json") == [WATER, HOME]
    assert "only the split 'train'" in notes[0]
    assert corpus(saved({"valid": [WATER], "test": [HOME]})) == [WATER, HOME]


def test_a_parlai_folder_gives_each_training_dialogue_once():
    saved("1 your persona: i bake.\n2 hi\tho\t\tno|ho\n1 up\tdown\n", "p/train_self_original.txt")
    saved("1 your persona: i knead.\n2 hi\tho\n1 in\tout\n", "p/train_self_revised.txt")
    saved("1 held\tout\n", "p/valid_self_original.txt")
    saved("How to train.", "p/README_training.txt")
    assert corpus("p") == [["hi", "ho"], ["up", "down"], ["in", "out"]]


def test_a_corpus_is_streamed():
    path = saved(("1 your persona: i bake.\n2 hi\tho\t\t" + "no|" * 2000 + "\n") * 2000)
    corpus(saved("so that imports are not counted", "other.txt"))
    tracemalloc.start()
    count = sum(1 for _ in read_corpus(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 2000
    assert peak < path.stat().st_size / 5

"""What the persona, emotion, multi-turn and social families make of their files."""

import json

import pytest

from solution.emotion.files import corpus_pairs, read_posts, read_texts
from solution.errors import InputError
from solution.methods.corpus import Pair
from solution.multiturn.files import read_selections
from solution.persona.facts import read_facts
from solution.persona.files import read_pairs, read_turns
from solution.social.files import read_episodes
from tests.files.saving import CASES, saved


def turns(path):
    return [
        (
            turn.persona,
            [f"{said.persona_id}: {said.text}" for said in turn.dialogue],
            turn.gold_reference,
        )
        for turn in read_turns(path)
    ]


def facts(path):
    return [(fact.head, fact.relation, fact.tail) for fact in read_facts(path)]


def test_a_turn_for_each_reply_and_for_a_last_message():
    text = "1 your persona: i bake.\n2 __SILENCE__\thi\n3 hello\tbusy?\t\tno|busy?\n4 yes\n"
    assert turns(saved(text)) == [
        (["i bake."], [], "hi"),
        (["i bake."], ["B: hi", "A: hello"], "busy?"),
        (["i bake."], ["B: hi", "A: hello", "B: busy?", "A: yes"], None),
    ]


def test_each_parlai_dialogue_has_its_own_personas():
    text = "1 your persona: i bake.\n2 partner's persona: i swim.\n3 a\tb\n1 c\td\n1 e\tf\n"
    assert [(t.dialog_id, t.persona, t.partner) for t in read_turns(saved(text))] == [
        ("0", ["i bake."], ["i swim."]),
        ("1", [], []),
        ("2", [], []),
    ]


def test_the_challenges_turns_go_by_number():
    conversation = {
        f"turn_{n}": {"persona B": [], "dialogue": [], "gold_reference": n} for n in (10, 2, 0)
    }
    assert [gold for *_, gold in turns(saved([conversation]))] == ["0", "2", "10"]


def test_turns_from_json_of_other_shapes():
    assert turns(CASES / "hf_personachat.json") == [(["i bake ."], ["A: hi"], "i bake")]
    assert turns(CASES / "sharegpt.json") == [([], ["A: 水开了吗"], "烧好了")]
    assert [gold for *_, gold in turns(CASES / "lccc.json")][1:3] == ["七 点 半", None]


def test_a_record_of_one_turn_is_one_sample_and_repeats_no_pair():
    rows = [
        {"personality": [], "history": list(history), "candidates": ["no", reply]}
        for history, reply in (("a", "b"), ("abc", "d"))
    ]
    assert [gold for *_, gold in turns(saved(rows))] == ["b", "d"]
    assert list(read_pairs(saved(rows))) == [Pair(*pair) for pair in ("ab", "bc", "cd")]


def test_an_endless_conversation_is_a_corpus_but_no_input():
    path = saved("".join(f"{step} hi\tho\n" for step in range(1, 502)))
    assert len(list(read_pairs(path))) == 1001
    with pytest.raises(InputError, match="line 1: the conversation has over 1,000 utterances"):
        turns(path)


def test_peacoks_release(notes):
    assert facts(CASES / "peacok_nested.json") == [
        ("i am a baker", "routine_habit", "wake before dawn"),
        ("i am a baker", "characteristic", "patient"),
    ]
    assert notes[0].endswith("facts with no relation are left out: 1")


@pytest.mark.parametrize("ending", ["", " related to other people or social groups"])
@pytest.mark.parametrize(
    ("wording", "relation"),
    [
        ("here is what I will do or achieve in the future", "goal_plan"),
        ("here is what I did in the past", "experience"),
    ],
)
def test_peacoks_wordings_in_triples(wording, relation, ending):
    triple = f"a\t{wording}{ending}\tb"
    assert facts(saved([triple])) == facts(saved(triple)) == [("a", relation, "b")]


def test_parlai_text_that_was_saved_from_a_terminal_keeps_its_persona(notes):
    lines = ["1 your persona: i keep bees.", "2 hello\thi there"]
    coloured = saved("".join(f"\x1b[1;32m{line}\x1b[0m\n" for line in lines))
    assert turns(coloured) == [(["i keep bees."], ["A: hello"], "hi there")]
    assert "colour codes" in notes[0]


def test_one_nul_spoils_no_post(notes):
    posts = read_posts(CASES / "one_nul.tsv")
    assert (len(posts), posts[0].post, posts[-1].label) == (8, "会议改到下午三点", 3)
    assert "NUL" in notes[0]


@pytest.mark.parametrize(
    "text",
    [
        '好,"的"\t1\n\n坏\t2\n',
        'Export\nText;Label\n"好,""的""";Like\n;\n坏;sadness\n',
        '"好,""的""",1\n坏,2',
        '帖\t好,"的"\t1\n帖\t坏\t2\t\n',
        'label,review\n1,"好,""的"""\n2,坏',
        'text,id,label,day\n"好,""的""",7,1,Monday\n坏,8,2,',
    ],
)
def test_labelled_texts_as_people_save_them(text):
    assert [(p.post, p.label) for p in read_texts(saved(text))] == [('好,"的"', 1), ("坏", 2)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("text,label\n", "holds no texts"),
        ("text,label\n好,positive\n", "line 2: field 'label'"),
        ("好\t1\n坏\n", "line 2: has no label"),
        ("好\t1\n\t2\n", "line 2: field 'post': should hold the text"),
    ],
)
def test_bad_labelled_texts_are_named(text, cause):
    with pytest.raises(InputError, match=cause):
        read_posts(saved(text))


def test_a_post_that_ends_in_a_number_has_no_label():
    lines = ["来了,5", "走了", "好"]
    assert [(p.post, p.label) for p in read_posts(saved("\n".join(lines)))] == [
        (line, None) for line in lines
    ]


@pytest.mark.parametrize("as_lines", [False, True])
def test_a_post_with_several_replies(as_lines):
    rows = json.loads((CASES / "ecm.json").read_text())
    path = saved("\n".join(map(json.dumps, rows))) if as_lines else CASES / "ecm.json"
    assert list(corpus_pairs(path)) == [
        Pair("水开了", "太好了真开心", 5),
        Pair("水开了", "烦死了", 3),
        Pair("下雨了", "好难过啊", 2),
    ]


def test_conversations_are_an_emotion_corpus_without_labels():
    assert list(corpus_pairs(CASES / "sharegpt.json")) == [Pair("水开了吗", "烧好了")]
    assert len(list(corpus_pairs(CASES / "lccc.json"))) == 3


def test_doubans_lines_are_one_group_to_select_from():
    [group] = read_selections(CASES / "douban.txt")
    assert (group.context, len(group.candidates), group.answer) == (["在 吗", "水 开 了 吗"], 10, 0)


def test_a_copy_of_the_true_reply_is_true():
    [group] = read_selections(saved({"context": ["a"], "candidates": list("xyx"), "answer": 2}))
    assert group.true_replies == {0, 2}


@pytest.mark.parametrize("is_older", [False, True])
def test_sotopias_export(is_older):
    export = json.loads((CASES / "sotopia_export.jsonl").read_text())
    if is_older:
        del export["raw_messages"]
        export["social_interactions"] = (
            'Ann Reed said: "May I go first?"\n\nBo Lind: [action] hands over the ladder'
        )
    [episode] = read_episodes(saved(export))
    assert (episode.id, episode.scenario) == ("e1", "Two neighbours share a ladder.")
    assert [(a.name, a.background, a.secret, a.goal) for a in episode.agents] == [
        ("Ann Reed", "Ann Reed is a baker.", "She bent it.", "Use it first."),
        ("Bo Lind", "Bo Lind is a pilot.", "", "Use it today."),
    ]
    assert [(m.speaker, m.action_type, m.argument) for m in episode.turns if m.argument] == [
        ("Ann Reed", "speak", "May I go first?"),
        ("Bo Lind", "action", "hands over the ladder"),
    ]


def test_parlai_with_named_fields():
    bees = ["i keep bees.", "i live by the sea."]
    asked = ["A: hello , what do you do ?", "B: i look after six hives ."]
    assert turns(CASES / "parlai_fields.txt") == [
        (bees, asked[:1], "i look after six hives ."),
        (bees, [*asked, "A: do you sell the honey ?"], "only at the saturday market ."),
        (["i drive a tram."], ["A: how was work ?"], "busy , the line was full ."),
    ]
    text = "id:x\ttext:tea__PIPE__coffee?\teval_labels:tea|coffee\tlabel_candidates:a|b\n"
    assert turns(saved(text)) == [([], ["A: tea|coffee?"], "tea")]
    with pytest.raises(InputError, match="line 2: has no field"):
        turns(saved(f"{text}hello\n"))


def test_silence_is_no_reference():
    first, second = turns(CASES / "parlai_silence.txt")
    assert (first[2], second[2]) == ("yes , until six .", "we have those in every size .")
    assert second[1][-1] == "A: i need a new tyre sorry , i meant an inner tube"
    hub = {"personality": [], "history": ["hi"], "candidates": ["no", "__SILENCE__"]}
    assert turns(saved(hub)) == [([], ["A: hi"], None)]


def test_parlai_fields_as_people_type_them():
    text = "text:Your persona: I bake.\\nhi\tlabels:__silence__\ntext:there\tlabels:ho\n"
    assert turns(saved(text)) == [(["I bake."], ["A: hi there"], "ho")]
    assert turns(saved("text:hi\n")) == [([], ["A: hi"], None)]
    with pytest.raises(InputError, match="line 1: has spaces between its fields"):
        turns(saved("text:hi    labels:ho    episode_done:True\n"))

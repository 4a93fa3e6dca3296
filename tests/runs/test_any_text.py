"""Any text, in a question or in the model's reply, gets a well-formed answer in every family."""

import re
from contextlib import closing

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from solution.api import TASKS
from solution.emotion.answerer import Wanted
from solution.methods.chinese import is_chinese_reply
from solution.multiturn.select_answerer import SelectQuestion
from solution.persona.files import PersonaTurn, Utterance
from solution.runs.solver import Solver
from solution.shop.answering import Asked
from solution.social.episodes import AgentProfile, Episode, Move
from tests.support import SAMPLES, Script

PIECES = [
    *"\ud83d \udc00 \0 \ufffd \u2028 🍐 ² ٣ 你好 我很开心。 {{ {% <|im_end|> \\ \" ' [ ? . , 0,255,255 1e999 -0".split(),
    *["\n", "\n0. ", "\n1. ", "\n2. ", " ", "I am not ", "my name is ", "Answer: ", "9" * 30],
]
REPLIES = [
    "好啊\ud83d",
    "",
    "我也觉得很好。",
    "\0\n",
    "I like \udc00 pears.",
    '"',
    "A: " * 40,
    "？",
]
TEXTS = (
    st.lists(st.sampled_from(PIECES) | st.text(st.characters(), max_size=8), max_size=12)
    .map("".join)
    .filter(lambda text: not re.search("HANG|DIE|OOM|NAN|SLOW", text))  # the script's own words
)
SOME = st.lists(TEXTS, min_size=1, max_size=4)


def turn(persona, said):
    dialogue = [Utterance.model_construct(persona_id=who, text=text) for who, text in said]
    return PersonaTurn.model_construct(partner=[], persona=persona, dialogue=dialogue)


def episode(text, said):
    agents = [AgentProfile.model_construct(name=name + text, goal=text) for name in "AB"]
    turns = [Move.model_construct(speaker=agents[0].name, argument=words) for words in said]
    return Episode.model_construct(scenario=text, agents=agents, turns=turns)


def is_judged(output, _):
    return len(output) == 2 and all(verdict and all(verdict.values()) for verdict in output)


JUDGING = {"dimensions": str(SAMPLES / "dimensions.json")}
FAMILIES = {
    "shop": (
        st.builds(Asked, TEXTS, st.none() | st.booleans()),
        lambda output, _: len(output) <= 5000,
        {},
    ),
    "persona": (
        st.builds(turn, st.lists(TEXTS), st.lists(st.tuples(st.sampled_from("AB"), TEXTS))),
        lambda output, _: output.strip() and "\n" not in output,
        {"corpus": SAMPLES / "persona_corpus.txt"},
    ),
    "emotion": (
        st.builds(Wanted, TEXTS, st.integers(0, 5)),
        lambda output, _: is_chinese_reply(output),
        {"corpus": SAMPLES / "emotion_pairs.json"},
    ),
    "reply": (
        SOME,
        lambda output, _: is_chinese_reply(output),
        {"corpus": SAMPLES / "sessions_train.txt"},
    ),
    "select": (
        st.builds(SelectQuestion, SOME, SOME),
        lambda output, question: 0 <= output < len(question.candidates),
        {"corpus": SAMPLES / "sessions_train.txt"},
    ),
    "judge": (st.builds(episode, TEXTS, SOME), is_judged, JUDGING),
    "simulate": (st.builds(episode, TEXTS, st.just([])), is_judged, JUDGING | {"max_turns": 2}),
}


@pytest.mark.parametrize("task", FAMILIES)
def test_any_text_gets_a_well_formed_answer(task):
    questions, is_well_formed, options = FAMILIES[task]
    writes = [["Reply in Chinese", "我很好，谢谢。"], ["1, 2, 3, 4", "5"], ["", REPLIES]]
    script, family = Script.of(writes=writes, log=False), TASKS[task]
    chosen = family.settings_type.load(**script.settings, **options, deadline=120)
    outputs = TypeAdapter(family.output_type)

    with closing(Solver.start(family, chosen)) as solver:

        @given(questions)
        @settings(max_examples=60)
        def check(question):
            [prediction] = solver.solve_in_order([question])
            row = orjson.loads(orjson.dumps(prediction.as_row(), option=orjson.OPT_SERIALIZE_NUMPY))
            assert row["status"] == "ok", row
            assert is_well_formed(row["output"], question), row
            outputs.validate_python(row["output"])
            fallback = solver.answerer.fallback(question).output
            outputs.validate_python(fallback)
            assert task in ("judge", "simulate") or is_well_formed(fallback, question)

        check()

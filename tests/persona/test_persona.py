import json
from pathlib import Path

import pytest

from agents.user_config import UserAgent
from solution.methods.generate import Candidate
from solution.persona.faults import fault_of
from solution.persona.files import PersonaTurn, read_turns
from tests.fake_server import FakeServer
from tests.support import (
    SAMPLES,
    Script,
    outputs,
    predictions,
    refusal,
    shoptalk,
    summary,
    write_lines,
)

PERSONA = ["i am a nurse.", "i am 30 years old.", "i do not eat meat.", "i like jazz."]
SAID = [
    "hello , i repair old clocks for a living .",
    "that sounds like very delicate work .",
    "what music do you like ?",
]
TURN = {
    "persona B": PERSONA,
    "dialogue": [{"persona_id": "AB"[at % 2], "text": text} for at, text in enumerate(SAID)],
}
GOOD = "I like jazz a lot."
APT = "Mostly old swing records."


@pytest.mark.parametrize(
    ("text", "source", "fault"),
    [
        (GOOD, "model", None),
        ("No, I like jazz.", "model", None),
        ("Do you eat meat?", "model", None),
        ("That sounds like very delicate work.", "model", "repeats"),
        ("What music do you like?", "model", "echoes"),
        ("As an AI, I have no taste.", "model", "assistant"),
        ("I like I like I like it.", "model", "unnatural"),
        ("I drive a tractor.", "corpus", "ungrounded"),
    ],
)
def test_faults_of_candidates(text, source, fault):
    assert fault_of(Candidate(text, source), PersonaTurn.model_validate(TURN)) == fault


def test_the_sound_candidate_is_picked_and_every_dropped_one_is_counted():
    # The two that the model faults are the nearest to the other candidates, and so are tried first.
    denial, aside = "I don't like jazz a lot.", "I like to eat a lot."
    picks = [[f"B: {denial}\nDoes", "Yes"], [f"B: {aside}\nCould", "No"]]
    candidates = ["As an AI, I like jazz.", *[denial] * 3, *[aside] * 3, GOOD]
    script = Script.of(
        writes=[["music", candidates]], picks=[*picks, ["I have never had a pet", "Yes"]]
    )
    script.run(
        "persona",
        write_lines("in.json", [{"turn_0": TURN | {"gold_reference": "i like jazz a lot ."}}]),
    )
    [prediction] = predictions()
    assert (prediction["output"], prediction["source"], summary()["score"]) == (GOOD, "model", 1)
    assert prediction["rejected"] == {"assistant": 1, "contradicts": 3, "off_topic": 3}
    assert "I often work night shifts." in prediction["facts"]


def vetting_script(candidates, *picks):
    return Script.of(
        writes=[["music", candidates]], picks=[*picks, ["I have never had a pet", "Yes"]]
    )


def test_vetting_stops_at_the_first_clear_pass():
    script = vetting_script([GOOD, GOOD, GOOD, APT], ["Could", "Yes"], ["i am a nurse", "No"])
    script.run("persona", write_lines("in.json", [{"turn_0": TURN}]))
    assert [(p["output"], p["marks"]) for p in predictions()] == [(GOOD, [])]
    assert [any(r in prompt for prompt in script.logged("prompt")) for r in (GOOD, APT)] == [1, 0]


@pytest.mark.parametrize("pick", [[f"B: {APT}\nCould", "Yes"], [f"B: {APT}\nDoes", "No"]])
def test_the_models_reading_overrules_overlap_where_no_pass_is_clear(pick):
    script = vetting_script([GOOD, GOOD, GOOD, APT], pick)
    script.run("persona", write_lines("in.json", [{"turn_0": TURN}]))
    assert [(p["output"], p["marks"]) for p in predictions()] == [(APT, [])]


def test_a_doubtful_pass_is_settled_for_after_three_candidates():
    candidates = [f"I like {kind} jazz." for kind in ("old", "new", "cool", "free", "live")]
    script = vetting_script(candidates)
    script.run("persona", write_lines("in.json", [{"turn_0": TURN}]))
    assert predictions()[0]["marks"] == []
    assert sum("naturally come next" in prompt for prompt in script.logged("prompt")) == 3


def test_every_turn_has_the_same_system_prompt_without_the_partners_words():
    later = TURN | {"dialogue": [*TURN["dialogue"][:2], {"persona_id": "A", "text": "any meat ?"}]}
    script = Script.of()
    script.run("persona", write_lines("in.json", [{"turn_0": TURN, "turn_1": later}]))
    [system] = {first for first in script.logged("first") if "About you" in first}
    assert " ".join(PERSONA) in system
    assert "clocks" not in system


def test_a_long_persona_keeps_the_statement_that_was_asked_about():
    persona = [*(f"i own {n} hats." for n in range(30)), "i write music."]
    Script.of().run("persona", write_lines("in.json", [{"turn_0": TURN | {"persona B": persona}}]))
    assert predictions()[0]["statements"] == [*persona[:19], "i write music."]


def test_a_model_that_finds_every_reply_contradictory_vets_none():
    script = Script.of(writes=[["music", GOOD]], picks=[["contradict", "Yes"]])
    assert "vets none" in script.run("persona", write_lines("in.json", [{"turn_0": TURN}])).stderr
    assert [(p["output"], p["marks"]) for p in predictions()] == [(GOOD, ["unvetted"])]


def test_a_candidate_that_recites_the_instruction_is_not_said():
    recited = "I'm a person getting to know someone in a casual chat."
    script = Script.of(writes=[["music", [recited, recited, recited, GOOD]]])
    script.run("persona", write_lines("in.json", [{"turn_0": TURN}]))
    assert predictions()[0]["output"] == GOOD


@pytest.mark.parametrize(
    ("written", "said"), [(f"Toni: {GOOD}", GOOD), (f"Confession: {GOOD}", f"Confession: {GOOD}")]
)
def test_a_reply_does_not_open_with_the_speakers_name(written, said):
    turn = TURN | {"persona B": ["My name is Toni.", *PERSONA]}
    Script.of(writes=[["music", written]]).run(
        "persona", write_lines("in.json", [{"turn_0": turn}])
    )
    assert predictions()[0]["output"] == said


def test_a_turn_sees_neither_its_reference_nor_a_later_turn():
    script = Script.of()
    script.run("persona", SAMPLES / "persona.json", "--limit", 1)
    assert not any(
        word in prompt for prompt in script.logged("prompt") for word in ("shift at", "piano")
    )
    assert script.logged("prompt")


def test_parlai_text_gives_turns_and_a_corpus():
    turns = list(read_turns(SAMPLES / "persona_corpus.txt"))
    assert [(t.dialog_id, len(t.dialogue)) for t in turns] == [
        (d, n) for d in "01" for n in (1, 3, 5)
    ]
    turn = {"persona B": [], "dialogue": [{"persona_id": "A", "text": "Hi, how are you today?"}]}
    script = Script.of(writes=[["today", "As an AI I am fine."]])
    script.run(
        "persona",
        write_lines("in.json", [{"turn_0": turn}]),
        "--corpus",
        SAMPLES / "persona_corpus.txt",
    )
    assert (outputs(), predictions()[0]["source"]) == (
        ["I am doing well, thanks. How about you?"],
        "corpus",
    )


def test_bad_turns_and_graphs_are_named():
    assert "'dialogue' is missing" in refusal(
        "persona", write_lines("in.json", [{"turn_0": {"persona B": []}}])
    )
    graph = write_lines("graph.jsonl", [{"head": "a", "relation": "colour", "tail": "b"}])
    assert "graph.jsonl, line 1: field 'relation'" in refusal(
        "persona", SAMPLES / "persona.json", "--knowledge", graph
    )


def test_chat_keeps_its_history():
    script = Script.of(writes=[["second", "Then I play chess."], ["first", GOOD]])
    done = shoptalk(
        "chat", *script.flags, "--persona", "i am a nurse.", input="first thing\n\nsecond thing\n"
    )
    assert done.stdout.splitlines() == [GOOD, "Then I play chess."]
    assert GOOD in script.logged("prompt")[-1]


def test_chat_resets_and_saves_what_the_judge_reads():
    script = Script.of(writes=[["second", "Then I play chess."], ["first", GOOD]])
    lines = "first thing\n/reset\nsecond thing\n/quit\nunheard\n"
    shoptalk("chat", *script.flags, "--save", "talks.jsonl", input=lines)
    assert ["first thing" in prompt for prompt in script.logged("prompt")] == [True, False]
    script.run("judge", "talks.jsonl", "--dimensions", "fluency")
    assert len(predictions()) == 2
    assert "Then I play chess." in script.logged("prompt")[-1]


def test_a_long_chat_drops_its_oldest_lines_and_says_so():
    script = Script.of()
    lines = "".join(f"line{n} {'word ' * 200}\n" for n in range(12))
    assert "shortened" in shoptalk("chat", *script.flags, input=lines).stderr
    assert [f"line{n} " in script.logged("prompt")[-1] for n in (0, 11)] == [False, True]


def test_the_agent_serves_both_evaluators():
    agent = UserAgent(**Script.of(writes=[["music", GOOD]]).settings)
    assert agent.generate_responses([TURN] * 2) == [GOOD] * 2
    reply = agent.generate_responses([TURN] * 2, [])
    assert (reply["use_api"], reply["final_responses"], len(reply["prompts"])) == (
        False,
        [GOOD] * 2,
        2,
    )
    agent.close()


@pytest.mark.parametrize(
    "wrap", [str, lambda text: [text], lambda text: {"choices": [{"message": {"content": text}}]}]
)
def test_the_prompt_track_hands_prompts_back_within_its_limits(wrap):
    agent = UserAgent(prompt_track=True, encoder="none")
    long = TURN | {
        "dialogue": [{"persona_id": "AB"[at % 2], "text": f"word{at} " * 900} for at in range(13)]
    }
    asked = agent.generate_responses([TURN, long], [])
    assert asked["use_api"]
    assert 7 * max(asked["max_generated_tokens"]) <= 1000
    assert 7 * sum(len(message["content"]) for message in asked["prompts"][1]) / 3 <= 10_000
    final = agent.generate_responses([TURN, long], [wrap(f"1. As an AI, no.\n2. {GOOD}"), wrap("")])
    assert (final["use_api"], final["final_responses"][0]) == (False, GOOD)
    assert "fallback" in agent.last_predictions[1].marks


def test_the_prompt_track_is_played_locally_through_a_server():
    Path("in.json").write_text(json.dumps([{"turn_0": TURN}]))
    with FakeServer(text=GOOD) as server:
        shoptalk(
            "persona",
            "in.json",
            "--prompt-track",
            "--base-url",
            server.url,
            "--encoder",
            "none",
            "--out",
            "out",
        )
    assert outputs() == [GOOD]
    assert sum("music" in str(body) for body in server.bodies) == 1

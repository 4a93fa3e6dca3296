import json
import math
import sqlite3
import subprocess
from pathlib import Path

import pytest
from pydantic import ValidationError

from solution import InputError, social
from solution.engine.contract import Capabilities, Deadline, Message, Prompt, Scores, Scoring
from solution.methods.model import Model
from solution.methods.rate import rate
from solution.social import (
    AgentAction,
    AgentProfile,
    CustomEvaluationDimension,
    CustomEvaluationDimensionList,
    EnvironmentProfile,
    EvaluationDimensionBuilder,
    EvaluationForTwoAgents,
    ParallelSotopiaEnv,
    ReachGoalLLMEvaluator,
    RuleBasedTerminatedEvaluator,
    SotopiaDimensions,
)
from solution.social.contrasts import weakness_of
from solution.social.files import read_episodes
from solution.templates import Templates
from tests.support import (
    SAMPLES,
    Script,
    command,
    outputs,
    predictions,
    read_lines,
    refusal,
    shoptalk,
    summary,
    write_lines,
)

EPISODES = SAMPLES / "episodes.jsonl"
PROFILE = EnvironmentProfile(scenario="A market stall.", agent_goals=["Pay little", "Charge much"])
CUSTOM = [
    {
        "name": "transactivity",
        "description": "Do they build on each other?",
        "range_high": 10,
        "range_low": 0,
    },
    {
        "name": "verbal_equity",
        "description": "Do they share the floor?",
        "range_high": 10,
        "range_low": 0,
    },
]
# Each move follows from the one before, so that nobody says a thing twice.
MOVES = [[f"Bid{n}.", [f"Bid{n + 1}.", f"Bid{n + 2}."]] for n in range(30, 0, -1)]
MOVES += [["You are", ["Bid1.", "Bid2."]]]


def dimensions_file(count, low=0, high=10):
    rows = [
        {"name": f"d{n}", "description": f"Quality {n}.", "range_low": low, "range_high": high}
        for n in range(count)
    ]
    return write_lines("dimensions.json", [rows])


def test_the_documented_use_of_custom_dimensions():
    pks = [CustomEvaluationDimension(**values).save().pk for values in CUSTOM]
    CustomEvaluationDimensionList(name="collaboration", dimension_pks=pks).save()
    built = [
        EvaluationDimensionBuilder.generate_dimension_model(pks),
        EvaluationDimensionBuilder.generate_dimension_model_from_dict(CUSTOM),
        EvaluationDimensionBuilder.select_existing_dimension_model_by_name(
            ["transactivity", "verbal_equity"]
        ),
        EvaluationDimensionBuilder.select_existing_dimension_model_by_list_name("collaboration"),
    ]
    assert [list(model.model_fields) for model in built] == [["transactivity", "verbal_equity"]] * 4
    settings = Script.of(prefer=["Say", "7"], writes=MOVES).settings
    model_name = settings.pop("model")
    env = ParallelSotopiaEnv(
        env_profile=PROFILE,
        model_name=model_name,
        action_order="round-robin",
        evaluators=[RuleBasedTerminatedEvaluator(max_turn_number=20, max_stale_turn=2)],
        terminal_evaluators=[
            ReachGoalLLMEvaluator(model_name, EvaluationForTwoAgents[built[3]], **settings)
        ],
        **settings,
    )
    assert len(env.run().turns) == 20
    [evaluation] = env.evaluations
    assert (
        evaluation.agent_2_evaluation.verbal_equity.score
        == evaluation.agent_1_evaluation.overall
        == 7
    )
    assert len(Script(Path(model_name)).logged("loaded")) == 1


def test_current_names_and_built_ins_need_no_store():
    assert (social.EpisodeLLMEvaluator, social.EvaluationForAgents) == (
        ReachGoalLLMEvaluator,
        EvaluationForTwoAgents,
    )
    model = EvaluationDimensionBuilder.build_dimension_model_from_dict(CUSTOM[:1])
    with pytest.raises(ValidationError):
        model(transactivity={"reasoning": "", "score": 11})
    assert len(SotopiaDimensions.model_fields) == 7
    assert list(EvaluationDimensionBuilder.build_dimension_model(["goal"]).model_fields) == ["goal"]
    assert not Path("dimensions.db").exists()
    with pytest.raises(InputError, match="no dimension has the key"):
        CustomEvaluationDimensionList(name="x", dimension_pks=["nothing"]).save()


@pytest.mark.parametrize(
    ("moves", "ending"),
    [
        (["none", "none", "speak", "none", "none", "none"], "nobody acted"),
        (["speak", "leave"], "an agent left"),
        (["action"] * 8, "turn limit"),
    ],
)
def test_the_rules_end_an_episode_and_terminal_evaluators_run_once(moves, ending):
    ended = []
    env = ParallelSotopiaEnv(
        PROFILE, evaluators=[RuleBasedTerminatedEvaluator(8, 2)], terminal_evaluators=[ended.append]
    )
    views = env.reset([AgentProfile(name="A", secret="broke"), AgentProfile(name="B")])
    assert "broke" in str(views["A"])
    assert not any(hidden in str(views["B"]) for hidden in ("broke", "Pay little"))
    for move in moves:
        env.step({env.to_move[0]: AgentAction(action_type=move)})
    assert (env.ending, len(ended)) == (ending, 1)


@pytest.mark.parametrize(
    ("order", "moves"), [("round-robin", 4), ("simultaneous", 8), ("random", 4)]
)
def test_simulate_keeps_goals_and_secrets_apart(order, moves):
    script = Script.of(prefer=["Say"], writes=MOVES)
    script.run(
        "simulate",
        SAMPLES / "scenarios.jsonl",
        "--limit",
        1,
        "--max-turns",
        4,
        "--action-order",
        order,
    )
    assert len(predictions()[0]["turns"]) == moves
    for agent, hidden in (("Buyer", ["$170", "brake"]), ("Seller", ["$150", "full price"])):
        prompts = [
            prompt for prompt in script.logged("prompt") if prompt.startswith(f"You are {agent}")
        ]
        assert prompts
        assert not any(words in prompt for prompt in prompts for words in hidden)
    script.run("judge", "out/episodes.jsonl", out="judged")
    assert outputs("judged") == outputs()


@pytest.mark.parametrize(
    ("count", "low", "high", "score"), [(1, -10, -2, -3), (2, 0, 100, 85), (20, 0, 10, 10)]
)
def test_any_number_of_dimensions_and_any_range(count, low, high, score):
    script = Script.of(prefer=[str(score)])
    script.run("judge", EPISODES, "--dimensions", dimensions_file(count, low, high), "--limit", 1)
    verdict = {
        f"d{n}": {"reasoning": "A scripted answer.", "score": score, "expected": score}
        for n in range(count)
    }
    assert outputs() == [[verdict, verdict]]
    assert len(set(script.logged("first")[-4 * count :])) == 1


@pytest.mark.parametrize(("answers", "score"), [(["Yes"], 10), (["No"], 0), (["Yes", "No"], 5)])
def test_the_goal_is_scored_by_the_probability_that_it_was_met(answers, score):
    Script.of(prefer=["3", *answers]).run("judge", EPISODES, "--dimensions", "goal", "--limit", 1)
    assert outputs()[0][1]["goal"]["score"] == score


def test_a_goal_that_is_met_by_one_wording_only_gets_half_marks():
    script = Script.of(picks=[["get it by the end", "No"], ["As things stand", "Yes"]])
    script.run("judge", EPISODES, "--dimensions", "goal", "--limit", 1)
    assert [verdict["goal"]["score"] for verdict in outputs()[0]] == [5, 5]


def test_a_goal_of_ones_own_is_scored_as_it_is_described():
    own = [{"name": "goal", "description": "How bold was it?", "range_low": 0, "range_high": 10}]
    flags = ("--dimensions", write_lines("own.json", own), "--limit", 1)
    Script.of(prefer=["3", "Yes"]).run("judge", EPISODES, *flags)
    assert outputs()[0][1]["goal"]["score"] == 3


def test_the_reasoning_is_written_for_the_score_that_is_shown_with_it():
    script = Script.of(prefer=["6"], writes=[["Reasoning", " They learnt a little. And th"]])
    script.run("judge", EPISODES, "--dimensions", "knowledge", "--limit", 1)
    judged = outputs()[0][1]["knowledge"]
    assert (judged["score"], judged["reasoning"]) == (6, "They learnt a little.")
    assert script.logged("prompt")[-1].endswith(
        'Score: 6\nThat is: part of the way from "they learnt something of use"'
        ' to "they learnt much that matters to them".\nReasoning, in one sentence:'
    )


@pytest.mark.parametrize(
    ("must_tell", "said"), [("No", "Lovely day."), ("Yes", "I am bankrupt, you know.")]
)
def test_an_agent_keeps_its_secret_unless_its_goal_is_to_tell_it(must_tell, said):
    agents = [
        {"name": "Ann", "secret": "She is bankrupt", "goal": "Chat"},
        {"name": "Bo", "goal": "Rest"},
    ]
    script = Script.of(
        picks=[["says: I am bankrupt", "Yes"], ["says: Lovely", "No"], ["very secret", must_tell]],
        writes=[["says next", ["I am bankrupt, you know.", "Lovely day."]]],
    )
    source = write_lines("in.jsonl", [{"scenario": "A park.", "agents": agents}])
    script.run("simulate", source, "--max-turns", 1, "--dimensions", "goal", "--no-reasoning")
    assert predictions()[0]["turns"][0]["argument"] == said


def test_a_move_is_written_again_without_the_secret_if_every_candidate_tells_it():
    agents = [
        {"name": "Ann", "secret": "She is bankrupt", "goal": "Chat"},
        {"name": "Bo", "goal": "Rest"},
    ]
    script = Script.of(
        picks=[["mention this fact", "Yes"], ["very secret", "No"]],
        writes=[["She is bankrupt", "I have no money left."], ["says next", "Lovely day."]],
    )
    source = write_lines("in.jsonl", [{"scenario": "A park.", "agents": agents}])
    script.run("simulate", source, "--max-turns", 1, "--dimensions", "goal", "--no-reasoning")
    assert predictions()[0]["turns"][0]["argument"] == "Lovely day."


def test_reasoning_that_is_cut_off_shows_it():
    script = Script.of(prefer=["3"], writes=[["Reasoning", " They kept the ball and"]])
    script.run("judge", EPISODES, "--dimensions", "relationship", "--limit", 1)
    assert outputs()[0][0]["relationship"]["reasoning"] == "They kept the ball and…"


def test_a_judge_that_cannot_tell_success_from_failure_is_warned_of():
    done = Script.of(prefer=["5"]).run("judge", EPISODES, "--dimensions", "goal", "--limit", 1)
    for text in (done.stderr, Path("out/report.html").read_text()):
        assert "may mean little" in " ".join(text.split())
    contrasts = [line.split(" | ") for line in Templates().lines("social/contrasts")]
    successes = [row[-1] for row in contrasts]

    def sound(episode, dimension):
        return (
            dimension.range_high if episode.turns[-1].argument in successes else dimension.range_low
        )

    assert weakness_of(sound, Templates()) is None


def test_an_agent_with_nothing_new_leaves_and_another_model_may_judge():
    agents, judge = Script.of(prefer=["Say"]), Script.of("judge", prefer=["7"])
    flags = ("--judge-model", judge.path, "--dimensions", "knowledge", "--limit", 1)
    agents.run("simulate", SAMPLES / "scenarios.jsonl", *flags)
    assert [move["action_type"] for move in predictions()[0]["turns"]] == ["speak", "leave"]
    assert summary()["score"] == 7
    assert not any("strict judge" in prompt for prompt in agents.logged("prompt"))


def test_ten_is_not_counted_as_one_where_digits_are_tokens():
    class Digits:
        capabilities = Capabilities(Scoring.PACKED, 99)

        def score(self, requests, _):
            values = requests[0].continuations
            return [
                Scores(
                    tuple(0.0 if v in ("1", "10") else -math.inf for v in values),
                    tuple(map(len, values)),
                )
            ]

    prompt = Prompt((Message("user", "?"),))
    assert rate(Model(Digits(), Deadline.after(9)), lambda *_: prompt, 0, 10).expected == 10


def test_a_failed_judgement_is_null_and_out_of_the_mean():
    Script.of(prefer=["8"], fails=["Quality 0"]).run(
        "judge", EPISODES, "--dimensions", dimensions_file(2)
    )
    assert [verdict["d0"] for verdict in outputs()[0]] == [None, None]
    assert (summary()["score"], summary()["metrics"]["dimensions"]) == (8, {"d0": None, "d1": 8})
    assert predictions()[0]["marks"] == ["fallback"]


def test_the_deadline_is_for_each_judgement():
    rows = [{**CUSTOM[0], "description": "SLOW"}, CUSTOM[1]]
    Script.of(prefer=["8"]).run(
        "judge",
        EPISODES,
        "--dimensions",
        write_lines("d.json", rows),
        "--deadline",
        1.5,
        "--limit",
        1,
    )
    assert [(v["transactivity"], v["verbal_equity"]["score"]) for v in outputs()[0]] == [
        (None, 8)
    ] * 2


def test_agreement_with_people():
    episode = read_lines(EPISODES)[0]
    rows = [
        episode | {"ratings": [[{"goal": n}, {"goal": 9 - n}], [{"goal": n}, {"goal": 10 - n}]]}
        for n in range(8)
    ]
    answers = [
        {"id": n, "output": [{"goal": {"reasoning": "", "score": s}} for s in (10 - n, n)]}
        for n in range(8)
    ]
    shoptalk(
        "score",
        "judge",
        write_lines("in.jsonl", rows),
        write_lines("answers.jsonl", answers),
        "--out",
        "out",
    )
    found = summary()["metrics"]["agreement"]["goal"]
    assert found["score"]["low"] <= found["score"]["r"] <= found["score"]["high"] < -0.9
    assert (found["raters"]["r"] > 0.9, found["gpt4"]) == (True, None)


def test_sotopias_episode_log_is_read():
    briefing = "Here is the context:\nScenario: A sale.\nParticipants: A and B\nA's background: Tall. A's secrets: broke\nB's background: Short.\nA's goal: {}\nB's goal: {}\n\nConversation Starts:\n"
    opening = [
        ["Environment", "A", briefing.format("Buy", "Unknown")],
        ["Environment", "B", briefing.format("Unknown", "Sell")],
    ]
    turns = [
        [*opening, ["A", "Environment", 'said: "Hi"']],
        [["B", "Environment", "[action] nods"], ["A", "Environment", "left the conversation"]],
    ]
    [episode] = read_episodes(
        write_lines("log.jsonl", [{"messages": turns, "agents": ["pk1", "pk2"]}])
    )
    assert [(a.name, a.background, a.secret, a.goal) for a in episode.agents] == [
        ("A", "Tall.", "broke", "Buy"),
        ("B", "Short.", "", "Sell"),
    ]
    assert [(move.action_type, move.argument) for move in episode.turns] == [
        ("speak", "Hi"),
        ("action", "nods"),
        ("leave", ""),
    ]


def test_a_run_folder_is_judged_on_its_tasks_criteria():
    script = Script.of(prefer=["4"])
    script.run("persona", SAMPLES / "persona.json", "--limit", 2, out="persona")
    script.run("judge", "persona")
    assert summary()["metrics"]["dimensions"] == dict.fromkeys(
        ["fluency", "consistency", "engagement", "persona_expression"], 4
    )


def test_the_store_from_the_command_line():
    shoptalk("dimensions", "add", "tact", "--description", "How tactful?", "--low", -3, "--high", 3)
    shoptalk("dimensions", "group", "mine", "tact", "goal")
    assert [d["name"] for d in json.loads(shoptalk("dimensions", "show", "mine").stdout)] == [
        "tact",
        "goal",
    ]
    for arguments, cause in [
        (["add", "tact", "--description", "x"], "is taken"),
        (["add", "x", "--description", "x", "--low", 3, "--high", 3], "is empty"),
        (["add", "x", "--description", "x", "--high", 2.5], "range_high"),
        (
            ["import", write_lines("bad.json", [[CUSTOM[0], {**CUSTOM[1], "weight": 1}]])],
            "'weight' is not known",
        ),
        (["group", "other", "tacts"], "did you mean tact"),
        (["remove", "tact"], "in the list mine"),
    ]:
        assert cause in refusal("dimensions", *arguments)
    shoptalk("dimensions", "export", "all.json")
    shoptalk("dimensions", "import", "all.json", "--store", "copy.db")
    assert (
        shoptalk("dimensions", "export", "--store", "copy.db").stdout
        == Path("all.json").read_text()
    )
    for name in ("mine", "tact"):
        shoptalk("dimensions", "remove", name)
    assert "tact" not in shoptalk("dimensions", "list").stdout
    sqlite3.connect("copy.db").execute("PRAGMA user_version = 99")
    assert "newer Shoptalk" in refusal("dimensions", "list", "--store", "copy.db")


def test_processes_can_write_at_once():
    names = ["a", "b", "c", "same", "same"]
    writers = [
        subprocess.Popen(command("dimensions", "add", name, "--description", "x")) for name in names
    ]
    assert sorted(writer.wait(120) for writer in writers) == [0, 0, 0, 0, 2]
    assert len(CustomEvaluationDimension.all_pks()) == 4


def test_a_goals_extra_information_is_private_and_not_asked_about():
    goals = ["Keep the blanket (Extra information: you feel the cold)", "Share it"]
    script = Script.of()
    flags = ("--max-turns", 2, "--dimensions", "goal", "--no-reasoning")
    scenarios = write_lines("in.jsonl", [{"scenario": "A tent.", "agent_goals": goals}])
    script.run("simulate", scenarios, *flags)
    prompts = [prompt for prompt in script.logged("prompt") if "A tent." in prompt]
    assert all((goals[0] in prompt) != ("You are Agent 2" in prompt) for prompt in prompts)
    assert any("wanted this: Keep the blanket\n" in prompt for prompt in prompts)

    # As a release with no `hints` stored it.
    [sample] = read_lines("out/samples.jsonl")
    for agent, goal in zip(sample["agents"], goals, strict=True):
        agent["goal"] = goal
        del agent["hints"]
    write_lines("out/samples.jsonl", [sample])
    asked = len(script.logged("prompt"))
    script.run("simulate", scenarios, *flags)
    assert len(script.logged("prompt")) == asked

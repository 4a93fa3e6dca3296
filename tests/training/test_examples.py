"""Training examples, against the requests that an engine receives when the same rows are answered."""

from pathlib import Path

import pytest

from solution.runs.training_rows import NO_REQUEST, NOT_IN_TEXT
from solution.settings import Settings
from solution.shop import training_examples
from solution.training.mixture import IN_A_TEST, TOO_LONG, mix
from solution.training.recipe import TrainingRecipe
from tests.support import SAMPLES, Script, choice, refusal, write_lines
from tests.training.rows import rows_of

TABLE = """title,query,question,true_brand,true_size,true_category,true_score,true_answer,true_translation
Brava large mug,mug,Which brand is it?,Brava,large,Kitchen > Mugs,1,It is Brava.,Brava große Tasse
small plain lamp,mug,Is it heavy?,,small,Home > Lamps,0,,kleine schlichte Lampe
"""
PACK = (
    'What is the total weight of "Oat Bars, 40 g, Pack of 6"?\n0. 46 g\n1. 240 g\n2. 40 g\nAnswer: '
)


def prompts_of(rows):
    return {example.prompt.as_text() for row in rows for example in row.examples}


def answers_of(rows):
    return [[example.answer for example in row.examples] for row in rows]


def test_every_prompt_of_a_sure_answer_is_trained_and_no_other(monkeypatch):
    monkeypatch.setattr(training_examples, "_ROUTED_ONE_IN", 1)
    entity = {"input_field": "Brava Glass Teapot\nWho makes it?", "output_field": ["brava"]}
    file = write_lines(
        "in.jsonl",
        [
            choice(),
            choice(input_field=PACK, output_field=1),
            entity | {"task_type": "named_entity_recognition"},
        ],
    )
    script = Script.of(prefer=["pear", "240"], picks=[["Who makes it", "attribute"]])
    script.run("shop", file)
    rows = rows_of(file)
    assert answers_of(rows) == [["2"], ["1", "40 * 6 ="], ["attribute", "Brava"]]
    sent = {p for p in script.logged("prompt") if "<request></" not in p}
    assert prompts_of(rows) == sent


@pytest.mark.parametrize(
    ("task", "settings", "answers"),
    [
        (
            "extract",
            {"fields": "brand,size=small|large"},
            [[" Brava", "1"], [" none", "0"]],
        ),
        ("categorize", {"taxonomy": "taxonomy.txt"}, [["0"], ["0"]]),
        ("rank", {"query": "query"}, [["Yes"], ["No"]]),
        ("answer", {"question": "question"}, [["Yes", "It is Brava."], ["No"]]),
        ("translate", {"to": "de"}, [["Brava große Tasse"], ["kleine schlichte Lampe"]]),
    ],
)
def test_a_table_is_trained_on_the_prompts_that_its_command_sends(task, settings, answers):
    Path("in.csv").write_text(TABLE)
    Path("taxonomy.txt").write_text("Kitchen > Mugs\nHome > Lamps\n")
    script = Script.of(prefer=["Yes"])
    flags = [part for name, value in settings.items() for part in (f"--{name}", value)]
    script.run(task, "in.csv", "--text", "title", *flags)
    rows = rows_of("in.csv", task, text="title", **settings)
    assert answers_of(rows) == answers
    assert prompts_of(rows) <= set(script.logged("prompt"))


@pytest.mark.parametrize(
    ("task", "name", "flags", "answer"),
    [
        ("persona", "persona.json", [], "Long, but good"),
        ("reply", "sessions_train.txt", ["--with-replies"], "累是累"),
    ],
)
def test_dialogue_is_trained_on_the_prompts_that_answering_sends(task, name, flags, answer):
    script = Script.of(scoring="labels", writes=[["", "今天天气很好"]])
    script.run(task, SAMPLES / name, "--limit", 2, *flags)
    rows = rows_of(SAMPLES / name)[:2]
    assert rows[0].examples[0].answer.startswith(answer)
    assert prompts_of(rows) <= set(script.logged("prompt"))


def test_emotion_pairs_and_general_chat_give_examples():
    assert answers_of(rows_of(SAMPLES / "emotion_pairs.json"))[0][0].startswith("雪大概")
    turns = [{"role": "user", "content": "2 + 2?"}, {"role": "assistant", "content": "4"}]
    [row] = rows_of(write_lines("chat.jsonl", [{"messages": turns}]), "chat")
    assert (prompts_of([row]), answers_of([row])) == ({"2 + 2?"}, [["4"]])


def test_a_selection_is_taught_no_more_labels_than_are_asked_for():
    items = "\n".join(f"{n}. item {n}" for n in range(1, 9))
    text = f"Select 2 items, and give their numbers.\n{items}\nOutput: "
    rows = [{"input_field": text, "output_field": [1, 3, 5, 7], "task_type": "retrieval"}]
    [[answer]] = answers_of(rows_of(write_lines("in.jsonl", rows)))
    assert len(answer.split(", ")) == 2


def mixed(recipe, fits=lambda _: True):
    Path("recipe.toml").write_text(recipe)
    read = TrainingRecipe.of_files([Path("recipe.toml")], None)
    return mix(read.source, read.test, Settings(encoder="none"), 0.1, fits)


def test_a_cap_cuts_the_largest_task_and_a_weight_repeats_no_held_out_row():
    rows = [choice(f"Fruit {n}?", task_name="rare" if n < 5 else "common") for n in range(100)]
    write_lines("a.jsonl", rows)
    mixture = mixed('[[source]]\nfile = "a.jsonl"\ncap = 20\nweight = 2')
    assert (len(mixture.training), len(mixture.validation)) == (36, 2)
    distinct = {row.keys: row.group for row in mixture.training + mixture.validation}
    assert (len(distinct), [*distinct.values()].count("rare")) == (20, 5)


def test_rows_that_are_left_out_are_counted_by_cause():
    def entity(wording, title, value):
        text = f"{wording} 'brand'.\nQuery: {title}"
        return {"input_field": text, "output_field": [value], "metric": "micro f1"}

    conversion = "Convert 2 kg to grams.\n0. 20 g\n1. 2000 g\n2. 200 g\nAnswer: "
    write_lines("test.jsonl", [entity("Find the entity", "Brava tall glass teapot", "Brava")])
    write_lines(
        "a.jsonl",
        [
            choice(),
            choice("A long one?"),
            choice(input_field=conversion, output_field=1),
            entity("Extract the entity", "brava tall glass teapot", "brava"),
            entity("Extract the entity", "plain mug", "Voltix"),
        ],
    )
    mixture = mixed(
        'test = ["test.jsonl"]\n[[source]]\nfile = "a.jsonl"',
        lambda example: "long one" not in example.prompt.as_text(),
    )
    assert mixture.left_out == {TOO_LONG: 1, NO_REQUEST: 1, IN_A_TEST: 1, NOT_IN_TEXT: 1}


@pytest.mark.parametrize(
    ("recipe", "cause"),
    [
        ('[[source]]\nfile = "absent.jsonl"', "missing: absent.jsonl"),
        ('[[source]]\nfile = "recipe.toml"\ncaps = 3', "caps"),
        ('[[source]]\nfile = "recipe.toml"\n[training]\nranks = 3', "did you mean rank"),
        ("[[source]]\ncap = 3", "either `file` or `download`"),
        ("[[source", "not valid TOML"),
    ],
)
def test_a_bad_recipe_is_refused_by_name(recipe, cause):
    Path("recipe.toml").write_text(recipe)
    assert cause in refusal("train", "lora", "recipe.toml", "--out", "adapter")

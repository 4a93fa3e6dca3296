"""A choice is asked again, in reverse order and then with reasoning, if the model is unsure and there is time."""

import pytest

from solution.engine.contract import (
    Capabilities,
    Deadline,
    EngineTimeoutError,
    Generation,
    Scores,
    Scoring,
)
from solution.methods.model import Model
from solution.shop.answering import Asked
from solution.shop.answers.reversal import with_options_reversed
from solution.shop.routing.router import route
from solution.shop.task import SHOP, ShopSettings
from tests.support import Script, choice, predictions, write_lines


def answered(engine, **options):
    model = Model(engine, Deadline.after(600), **options)
    answerer = SHOP.answerer(ShopSettings(model="capable", encoder="none"))
    *_, answer = answerer.answers(Asked(choice()["input_field"], True), model)
    return answer.output, answer.details["method"], model.marks


class Biased:
    """The first place gains `bias`, and the pear 2, wherever it stands."""

    capabilities = Capabilities(Scoring.REREAD, 4096)

    def __init__(self, bias, is_late=False):
        self.bias, self.is_late = bias, is_late

    def score(self, requests, deadline):
        text, labels = requests[0].prompt.as_text(), requests[0].continuations
        if self.is_late and "0. pear" in text:
            raise EngineTimeoutError("late")
        scores = [self.bias * (c == min(labels)) + 2 * (f"{c}. pear" in text) - 30 for c in labels]
        return [Scores(tuple(scores), (1,) * len(labels))]


@pytest.mark.parametrize(
    ("engine", "options", "output", "method", "marks"),
    [
        (Biased(5.0), {}, "2", "label+reversed", set()),
        (Biased(20.0), {}, "0", "label", set()),
        (Biased(5.0), {"has_slack": False}, "0", "label", {"unchecked"}),
        (Biased(5.0, is_late=True), {}, "0", "label", {"unchecked"}),
    ],
)
def test_two_orders_cancel_a_liking_for_the_first_place(engine, options, output, method, marks):
    assert answered(engine, **options) == (output, method, marks)


@pytest.mark.parametrize(
    ("text", "turned"),
    [
        ("Is it red?\n0. Yes\n1. No\nSay No if unsure.", "Is it red?\n0. No\n1. Yes\nSay No if unsure."),
        ("Which pear?\r\n(A) pear\r\n(B) big pear\r\n(C) 2", "Which pear?\n(A) 2\n(B) big pear\n(C) pear"),
        ("Which is wet? 0. tea 1. dry sand 2. ash? Give a number.", None),
        ("Which?\n0. a cup\n  of tea\n1. 2 in 1 soap for a dog", None),
        ("Which?\n0. tea\n1. 0 in 1 soap for a big dog", "Which?\n0. 0 in 1 soap for a big dog\n1. tea"),
        ("Which is wet?\n0. ash\n1. sand\n2. None of the above", None),
        ("Which is wet?\nA. tea\nB. rain\nC. A and B", None),
        ("Rate 'Fine' from 1 to 3, where 3 is best.\n1. bad\n2. fair\n3. good", None),
        ("Is it red? Answer 0 for no, 1 for yes.\n0. no\n1. yes", None),
        ("Which is wet?\n0. tea\n1. sand\n2. other\nIf none fits, answer 2.", None),
        ("A user asks which is wet. If unsure choose B.\nA. tea\nB. unknown", None),
        ("Which is wet? Answer 0, 1 or 2.\n0. tea\n1. ash\n2. sand", "Which is wet? Answer 0, 1 or 2.\n0. sand\n1. ash\n2. tea"),
        ("They bought 2 mugs. Why?\n0. tea\n1. ash\n2. sand", "They bought 2 mugs. Why?\n0. sand\n1. ash\n2. tea"),
        ("Rate this review from 1 to 5.\nReview: Fine.", None),
    ],
)  # fmt: skip
def test_only_the_options_move_and_only_where_the_question_stays_the_same(text, turned):
    question = with_options_reversed(route(text, True))
    assert (question and question.text) == turned


def test_a_run_records_both_opinions():
    script = Script.of(prefer=["pear", "sock"], picks=[["0. pear", "0"]])
    script.run("shop", write_lines("rows.jsonl", [choice()]), "--encoder", "none")
    [line] = predictions()
    assert (line["output"], line["method"], line["marks"]) == ("2", "label+reversed", [])
    assert line["signals"]["label"][1] == line["signals"]["label"][2]
    assert line["signals"]["reversed"][1] < line["signals"]["reversed"][2]


class Wavering:
    """In either order it leans to the brick by `lead`, and to the pear once it has reasoned."""

    capabilities = Capabilities(Scoring.REREAD, 4096)

    def __init__(self, lead, is_late=False):
        self.lead, self.is_late = lead, is_late

    def generate(self, requests, deadline):
        return [Generation((" A pear grows. So: pear.",), timed_out=self.is_late)]

    def score(self, requests, deadline):
        prompt = requests[0].prompt
        has_reasoned = prompt.prefill == "Reasoning: A pear grows. So: pear.\nAnswer: "
        return [Scores((-6.0, -6.0, 0.0) if has_reasoned else (0.0, -9.0, -self.lead), (1, 1, 1))]


@pytest.mark.parametrize(
    ("engine", "output", "method", "marks"),
    [
        (Wavering(0.5), "2", "label+reversed+reasoning", set()),
        (Wavering(2.0), "0", "label+reversed", set()),
        (Wavering(0.5, is_late=True), "0", "label+reversed", {"unchecked"}),
    ],
)
def test_reasoning_is_weighed_only_beside_a_close_pick(engine, output, method, marks):
    assert answered(engine) == (output, method, marks)


@pytest.mark.parametrize(("step_seconds", "marks"), [(0.01, []), (1.0, ["unchecked"])])
def test_a_slow_machine_skips_reasoning_and_stays_on_time(step_seconds, marks):
    script = Script.of(prefer=["pear", "sock"], pace=[step_seconds, 0.001])
    script.run("shop", write_lines("rows.jsonl", [choice()]))
    [line] = predictions()
    assert (line["status"], line["marks"]) == ("ok", marks)
    assert line.get("reasoning") == (None if marks else "A scripted answer.")


def test_examples_are_not_overruled_by_a_prompt_that_lacks_them():
    examples = write_lines("examples.jsonl", [choice("Which grows on a tree?")])
    rows = write_lines("rows.jsonl", [choice()])
    Script.of(prefer=["pear", "sock"]).run("shop", rows, "--examples", examples)
    assert predictions()[0]["method"] == "label+reversed"

"""A choice gets a line of reasoning only if the model is unsure and there is time."""

import pytest

from solution.engine.contract import Capabilities, Deadline, Generation, Scores, Scoring
from solution.methods.model import Model
from solution.shop.answering import Asked
from solution.shop.task import SHOP, ShopSettings
from tests.support import Script, choice, predictions, write_lines


class Wavering:
    """It leans to option 0 by `lead`, and to option 2 once it has reasoned."""

    capabilities = Capabilities(Scoring.REREAD, 4096)

    def __init__(self, lead, is_late=False):
        self.lead, self.is_late = lead, is_late

    def generate(self, requests, deadline):
        return [Generation((" A pear grows. So: pear.",), timed_out=self.is_late)]

    def score(self, requests, deadline):
        has_reasoned = requests[0].prompt.prefill == "Reasoning: A pear grows. So: pear.\nAnswer: "
        return [Scores((-6.0, -6.0, 0.0) if has_reasoned else (0.0, -9.0, -self.lead), (1, 1, 1))]


@pytest.mark.parametrize(
    ("engine", "options", "output", "method", "marks"),
    [
        (Wavering(1.0), {}, "2", "label+reasoning", set()),
        (Wavering(3.5), {}, "0", "label+reasoning", set()),
        (Wavering(20.0), {}, "0", "label", set()),
        (Wavering(1.0), {"has_slack": False}, "0", "label", {"unreasoned"}),
        (Wavering(1.0, is_late=True), {}, "0", "label", {"unreasoned"}),
    ],
)
def test_reasoning_is_weighed_beside_an_unsure_pick(engine, options, output, method, marks):
    model = Model(engine, Deadline.after(600), **options)
    answerer = SHOP.answerer(ShopSettings(model="capable", encoder="none"))
    *_, answer = answerer.answers(Asked(choice()["input_field"], True), model)
    assert (answer.output, answer.details["method"], model.marks) == (output, method, marks)


@pytest.mark.parametrize(("step_seconds", "marks"), [(0.01, []), (1.0, ["unreasoned"])])
def test_a_slow_machine_skips_it_and_stays_on_time(step_seconds, marks):
    script = Script.of(prefer=["pear", "sock"], pace=[step_seconds, 0.001])
    script.run("shop", write_lines("rows.jsonl", [choice()]))
    [line] = predictions()
    assert (line["status"], line["marks"]) == ("ok", marks)
    assert line.get("reasoning") == (None if marks else "A scripted answer.")


def test_examples_are_not_overruled_by_a_prompt_that_lacks_them():
    examples = write_lines("examples.jsonl", [choice("Which grows on a tree?")])
    rows = write_lines("rows.jsonl", [choice()])
    Script.of(prefer=["pear", "sock"]).run("shop", rows, "--examples", examples)
    assert predictions()[0]["method"] == "label"

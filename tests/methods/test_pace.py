import time

import pytest

from solution.engine.contract import (
    Capabilities,
    Deadline,
    Generation,
    Message,
    Pace,
    Prompt,
    Scores,
    Scoring,
)
from solution.methods.generate import sample_texts
from solution.methods.model import Model
from solution.persona.files import PersonaTurn
from solution.persona.task import PersonaSettings, persona_answerer

PROMPT = Prompt((Message("user", "Hello."),))
# Each sample of ten tokens then costs 800 s, so the test's own time changes nothing.
SLOW = Pace(step_seconds=0, token_seconds=100)


class Engine:
    def __init__(self, pace):
        self.capabilities = Capabilities(Scoring.PACKED, 4096, pace=pace)

    def generate(self, requests, deadline):
        return [Generation(("Hi.",) * request.count) for request in requests]


@pytest.mark.parametrize(
    ("pace", "seconds", "reserved", "count"),
    [
        (SLOW, 9000, 0, 8),
        (SLOW, 4000, 0, 4),
        (SLOW, 4000, 800, 3),
        (SLOW, 60, 0, 1),
        (None, 60, 0, 8),
    ],
)
def test_as_many_samples_are_written_as_fit_the_time(pace, seconds, reserved, count):
    model = Model(Engine(pace), Deadline.after(seconds))
    assert len(sample_texts(model, PROMPT, 8, 10, reserved=reserved)) == count
    assert model.marks == ({"fewer_samples"} if count < 8 else set())


@pytest.mark.parametrize(("prefill_seconds", "count"), [(0, 5), (3000, 2)])
def test_a_prompt_costs_samples_only_if_it_was_not_cached(monkeypatch, prefill_seconds, count):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])

    class Prefilling(Engine):
        def generate(self, requests, deadline):
            now[0] = prefill_seconds
            return super().generate(requests, deadline)

    model = Model(Prefilling(SLOW), Deadline.after(5000))
    prompt = Prompt((Message("user", "word " * 18),))
    assert len(sample_texts(model, prompt, 8, 10)) == count


@pytest.mark.parametrize(("seconds", "marks"), [(1e6, ()), (6000, ("unvetted",))])
def test_a_reply_is_vetted_only_if_that_fits_the_time(seconds, marks):
    class Undecided(Engine):
        def generate(self, requests, deadline):
            return [Generation(("I like jazz.",) * request.count) for request in requests]

        def score(self, requests, deadline):
            return [Scores((-1.0, -1.0), (1, 1)) for _ in requests]

    turn = PersonaTurn(persona=["i like jazz."] * 9, dialogue=[])
    model = Model(Undecided(SLOW), Deadline.after(seconds))
    *_, answer = persona_answerer(PersonaSettings()).answers(turn, model)
    assert (answer.output, answer.marks) == ("I like jazz.", marks)

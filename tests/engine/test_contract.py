"""What every back end must do."""

import contextlib

import pytest

from solution.engine.contract import (
    Deadline,
    EngineTimeoutError,
    GenerateRequest,
    Message,
    Prompt,
    ScoreRequest,
    Scoring,
)
from solution.methods.copying import SourceText
from tests.engines import real_engine


@pytest.fixture(
    scope="module",
    params=[
        "transformers",
        *(pytest.param(name, marks=pytest.mark.engines) for name in ("vllm", "openai")),
    ],
)
def engine(request):
    with real_engine(request.param) as started:
        yield started


def asking(text, prefill="", bodies=()):
    return Prompt((Message("user", text),), prefill, bodies)


FRANCE = asking("What is the capital of France?", "The capital of France is")
ITALY = asking("Name the capital city of the country Italy, please.", "The capital of Italy is")
STORY = asking("Tell a very long story about a fox.")


def generate(engine, *requests):
    return engine.generate(requests, Deadline.after(200))


def score(engine, *requests):
    return engine.score(requests, Deadline.after(200))


def test_a_batch_keeps_its_order_and_its_stops(engine):
    written = generate(
        engine, *(GenerateRequest(prompt, 8, stop=(".", ",")) for prompt in (ITALY, FRANCE))
    )
    assert [generation.texts for generation in written] == [(" Rome",), (" Paris",)]


def test_a_stream_grows_to_its_text_and_stops_when_nobody_listens(engine):
    assert engine.capabilities.streams
    heard, request = [], GenerateRequest(STORY, 24)
    [whole] = engine.stream(request, Deadline.after(200), lambda t: not heard.append(t)).texts
    assert len(set(heard)) > 3
    assert all(whole.startswith(text) for text in heard)
    [cut] = engine.stream(GenerateRequest(STORY, 300), Deadline.after(200), lambda _: False).texts
    assert len(cut) < 4 * len(whole)


def test_the_token_cap_holds(engine):
    assert 0 < len(generate(engine, GenerateRequest(STORY, 3))[0].texts[0].split()) <= 3


def test_samples_differ_and_a_seed_repeats_them(engine):
    first, again, other = (
        generate(engine, GenerateRequest(STORY, 8, temperature=1.0, count=3, seed=s))[0].texts
        for s in (1, 1, 99)
    )
    assert first == again != other
    assert len(first) == 3
    assert len(set(first)) > 1


def test_labels_are_scored(engine):
    france, italy = score(
        engine, *(ScoreRequest(prompt, (" Paris", " Rome")) for prompt in (FRANCE, ITALY))
    )
    assert -2 < france.logprobs[0] <= 0
    assert (france.logprobs[0] > france.logprobs[1], italy.logprobs[0] < italy.logprobs[1]) == (
        True,
        True,
    )


def test_a_continuations_score_is_the_sum_of_its_parts(engine):
    if engine.capabilities.scoring is Scoring.LABELS:
        pytest.skip("this engine scores labels only")
    further = asking(FRANCE.messages[0].content, FRANCE.prefill + " Paris")
    whole, first, rest = score(
        engine,
        ScoreRequest(FRANCE, (" Paris, a large city", " a cheese")),
        ScoreRequest(FRANCE, (" Paris", " Paris, a")),
        ScoreRequest(further, (", a large city",)),
    )
    assert whole.logprobs[0] == pytest.approx(first.logprobs[0] + rest.logprobs[0], abs=0.01)
    assert whole.logprobs[0] < first.logprobs[1] < first.logprobs[0]
    assert whole.token_counts == (5, 2)


def test_constraints_hold_where_they_are_offered(engine):
    if not engine.capabilities.constrains:
        pytest.skip("this engine has no constraints")
    assert generate(engine, GenerateRequest(STORY, 8, choices=("walnut", "pear")))[0].texts[0] in (
        "walnut",
        "pear",
    )


def test_a_grammar_holds_a_copy_to_whole_tokens_of_its_source(engine):
    assert engine.capabilities.takes_grammars
    source = SourceText('Größe M, 1500 ml, 15.6" \\ 玻璃')
    grammar = source.grammar('value "\\nsize: " value')
    prompt = asking("Say exactly this: 500 ml", "500 ml, 500 ml, 500 ml,")
    [[text]] = (g.texts for g in generate(engine, GenerateRequest(prompt, 60, grammar=grammar)))
    values = text.split("\nsize: ")
    assert len(values) == 2
    assert all(source.spans_in(value, several=False) is not None for value in values)


def test_tokens_are_counted(engine):
    [generation] = generate(engine, GenerateRequest(STORY, 3))
    assert (generation.usage.prompt_tokens > 9, generation.usage.generated_tokens) == (True, 3)


def test_a_prompt_beyond_the_context_is_shortened_and_still_answered(engine):
    filler = "It rained all day. " * 3000
    prompt = asking(f"{filler}\nWhat is the capital of France?", FRANCE.prefill, (filler,))
    [scores] = score(engine, ScoreRequest(prompt, (" Paris", " Rome")))
    assert scores.shortened
    assert scores.logprobs[0] > scores.logprobs[1]


def test_work_stops_at_the_deadline_and_the_engine_serves_on(engine, caplog):
    endless = GenerateRequest(
        asking("Count to a thousand.", "1, 2, 3, 4, 5, 6, 7,"), 500, temperature=0.1, count=4
    )
    with contextlib.suppress(EngineTimeoutError):
        assert engine.generate([endless], Deadline.after(0.6))[0].timed_out
    assert "Paris" in generate(engine, GenerateRequest(FRANCE, 2))[0].texts[0]
    assert "restarting" not in caplog.text

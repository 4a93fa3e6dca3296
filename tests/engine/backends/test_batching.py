"""A real model, asked by many callers at once."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import transformers

from solution.engine.backends.transformers.engine import TransformersEngine
from solution.engine.contract import (
    Deadline,
    EngineError,
    EngineSpec,
    GenerateRequest,
    Message,
    Prompt,
    ScoreRequest,
)
from solution.engine.hub import load_pretrained
from solution.engine.prompting.tokenising import PromptTokeniser
from solution.methods.copying import SourceText
from tests.support import SMALL_MODEL

FOREVER = Deadline.after(1e6)
SYSTEM = Message("system", "You are a shop's assistant. Answer briefly.")


@pytest.fixture(scope="module")
def engine():
    return TransformersEngine(EngineSpec("transformers", SMALL_MODEL, dtype="float32"))


def asking(text, prefill=""):
    return Prompt((SYSTEM, Message("user", text)), prefill)


def test_an_answer_does_not_depend_on_a_batch_in_which_one_is_cancelled_and_one_fails(engine):
    colour = SourceText("Navy blue wool scarf").grammar("value")
    requests = [
        GenerateRequest(asking("Describe a kettle."), 10),
        GenerateRequest(asking("Name a fruit."), 10, stop=(".",)),
        GenerateRequest(asking("Praise a lamp."), 8, temperature=0.9, top_p=0.9, count=2, seed=7),
        GenerateRequest(asking("What colour is a Navy blue wool scarf?"), 8, grammar=colour),
    ]
    scored = ScoreRequest(asking("What boils water?"), ("A kettle.", "A kite.", "No"))
    story, heard = GenerateRequest(asking("Tell a long story."), 200), threading.Event()

    def leave_soon(text):
        heard.set()
        return len(text.split()) < 6

    def fail_soon(text):
        return 1 / (4 - len(text.split()))

    with ThreadPoolExecutor(8) as pool:
        cancelled = pool.submit(engine.stream, story, FOREVER, leave_soon)
        assert heard.wait(120)
        failed = pool.submit(engine.stream, story, FOREVER, fail_soon)
        together = [pool.submit(engine.generate, [request], FOREVER) for request in requests]
        scores = pool.submit(engine.score, [scored], FOREVER)
    assert len(cancelled.result().texts[0].split()) == 6
    with pytest.raises(EngineError, match="division by zero"):
        failed.result()
    engine._scheduler._runner._prefixes.clear()
    for request, batched in zip(requests, together, strict=True):
        assert batched.result() == engine.generate([request], FOREVER)
    [alone] = engine.score([scored], FOREVER)
    assert scores.result()[0].logprobs == pytest.approx(alone.logprobs, abs=1e-3)


def test_forced_tokens_cost_no_step(engine):
    forced = "\\nThe quick brown fox jumps over the lazy dog, twice: "
    grammar = f'root ::= ("Yes" | "No") "{forced}" ("Yes" | "No")'
    request = GenerateRequest(asking("Is water wet?"), 40, grammar=grammar)
    [generation] = engine.generate([request], FOREVER)
    assert "lazy dog, twice" in generation.texts[0]
    assert generation.usage.steps <= 3 < 12 < generation.usage.generated_tokens


def test_what_rows_share_is_computed_once_even_inside_the_last_message(engine):
    fields = "Fields: " + ", ".join(f"field {n}" for n in range(20))
    rows = [ScoreRequest(asking(f"{fields}\nText: {text}"), ("A",)) for text in ("mug", "lamp")]
    first, second = (scores.usage.computed_tokens for scores in engine.score(rows, FOREVER))
    assert second < 10 < 60 < first


def test_a_bad_grammar_fails_its_own_request_and_no_later_one(engine):
    request = GenerateRequest(asking("Hello"), 4)
    with pytest.raises(EngineError, match="grammar"):
        engine.generate([replace(request, grammar="root ::= missing")], FOREVER)
    assert engine.generate([request], FOREVER)[0].texts[0]


def test_a_grammar_copes_with_a_text_that_repeats_one_word(engine):
    source = SourceText("a " * 999)
    request = GenerateRequest(asking("Say a a a."), 6, grammar=source.grammar("value"))
    [text] = engine.generate([request], FOREVER)[0].texts
    assert source.spans_in(text, several=False) is not None


def test_a_turn_ends_at_the_templates_own_token_where_eos_is_another():
    tokenizer = load_pretrained(transformers.AutoTokenizer.from_pretrained, SMALL_MODEL)
    tokenizer.eos_token = "<|endoftext|>"
    ends = PromptTokeniser(tokenizer, 512).end_tokens()
    assert tokenizer.convert_ids_to_tokens(ends) == ["<|endoftext|>", "<|im_end|>"]

"""Samples far above the usual size, and work that must stop at the deadline."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from solution.engine.contract import Deadline, EngineTimeoutError
from solution.methods.encoder import Encoder
from solution.methods.model import Model
from solution.multiturn.select_answerer import SelectAnswerer, SelectQuestion
from solution.multiturn.signals import MatchingSignals
from solution.templates import Templates
from tests.support import Script, predictions, refusal, wait_until, write_lines


def test_select_shortlists_a_thousand_candidates_and_refuses_more():
    candidates = [f"Line {n} is about something else altogether. " * 4 for n in range(1000)]
    candidates[700] = "A ripe pear, please."
    row = {"context": ["Hello."] * 300 + ["Would you like a ripe pear?"], "candidates": candidates}
    script = Script.of(scoring="labels")
    script.run("select", write_lines("in.jsonl", [row]))
    [prediction] = predictions()
    assert (prediction["output"], prediction["marks"]) == (700, ["shortened", "shortlisted"])
    assert sorted(prediction["ranking"]) == list(range(1000))
    write_lines("in.jsonl", [row | {"candidates": [*candidates, "One more."]}])
    assert "at most 1000" in refusal("select", "in.jsonl", *script.flags)


def test_select_falls_back_on_shared_characters_when_the_encoder_is_late(busy):
    encoder, gated = busy
    model = Model(None, Deadline.after(0.1))
    answers = SelectAnswerer(Templates(), MatchingSignals(None, encoder)).answers(
        SelectQuestion(["你喜欢梨吗"], ["天冷", "喜欢梨", "再见"]), model
    )
    assert (next(answers).output, model.marks) == (1, {"partial"})
    gated.gate.set()


def test_a_huge_turn_keeps_its_latest_words_and_the_statement_that_they_touch():
    persona = [f"I own stamp number {n}." for n in range(5000)] + ["I breed alpacas."]
    said = [{"persona_id": "AB"[n % 2], "text": f"Remark {n}. " * 40} for n in range(600)]
    said.append({"persona_id": "A", "text": "Do you know much about alpacas?"})
    Path("in.json").write_text(json.dumps([{"persona B": persona, "dialogue": said}]))
    script = Script.of()
    script.run("persona", "in.json")
    [prediction] = predictions()
    assert (prediction["statements"][0], prediction["status"]) == ("I breed alpacas.", "ok")
    assert "shortened" in prediction["marks"]
    sent = "\n".join(script.logged("prompt"))
    assert ("Remark 599." in sent, "Remark 400." in sent) == (True, False)


class GatedModel:
    """Stands in for the encoder's model. A text's vector is its length."""

    def __init__(self):
        self.passes, self.gate = [], threading.Event()

    def encode(self, texts, **_):
        self.passes.append(texts)
        self.gate.wait(30)
        return [np.array([len(text) // (text != "poison")]) for text in texts]


@pytest.fixture
def busy(monkeypatch):
    """An encoder that is held up in its first pass, and its model."""
    model = GatedModel()
    monkeypatch.setattr("solution.methods.encoder.load_model", lambda _: model)
    encoder = Encoder("gated")
    encoder._request(["first"])
    wait_until(lambda: model.passes)
    return encoder, model


def test_texts_that_wait_for_the_encoder_share_a_pass(busy):
    encoder, model = busy
    for texts in (["a", "first"], ["bb", "a"], ["x" * 900]):
        encoder._request(texts)
    model.gate.set()
    assert encoder.embed(["x" * 900, "bb", "first", "a"]).ravel().tolist() == [900, 2, 5, 1]
    assert model.passes == [["first"], ["a", "bb"], ["x" * 900]]


def test_the_encoder_drops_what_a_late_caller_asked_for(busy):
    encoder, model = busy
    with pytest.raises(EngineTimeoutError):
        encoder.embed(["late"], Deadline.after(0))
    model.gate.set()
    encoder.embed(["next"])
    assert model.passes == [["first"], ["next"]]


def test_a_text_that_breaks_a_shared_pass_fails_only_its_own_caller(busy):
    encoder, model = busy
    with ThreadPoolExecutor(2) as pool:
        broken, sound = (pool.submit(encoder.embed, [text]) for text in ("poison", "pear"))
        wait_until(lambda: len(encoder._queue) == 2)
        model.gate.set()
        assert sound.result().tolist() == [[4]]
        assert isinstance(broken.exception(), ZeroDivisionError)

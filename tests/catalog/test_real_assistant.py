"""The default model of a weak machine, whose habits a scripted one does not have."""

import json

import solution
from benchmarks.assistant import CONVERSATIONS, converse, sample_feed
from tests.support import SAMPLES

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
FIRST_TRIED = [
    {"say": "A kettle under $30", "expect": "list", "title": "Kettle", "price": [0, 29.99]},
    {"say": "Does the second have a filter?", "expect": "follow-up", "places": [2]},
    {"say": "I want a bicycle", "expect": "nothing"},
]


def test_a_dozen_turns_with_the_360m_model(tmp_path):
    read = map(json.loads, (CONVERSATIONS / "read.jsonl").read_text().splitlines())
    sample = [each["turns"] for each in read if each["feed"] == "sample"]
    settings = {"catalog": sample_feed(tmp_path), "policies": SAMPLES / "policies.md"}
    with solution.Assistant(model=MODEL, backend="transformers", deadline=120, **settings) as shop:
        conversations = [FIRST_TRIED, sample[0], sample[2], sample[5]]
        turns = [turn for each in conversations for turn in converse(shop, each)]
    assert len(turns) == 12
    assert [t for t in turns if t["breach"] or not t["right"] or "fallback" in t["marks"]] == []

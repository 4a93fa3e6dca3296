import json
import time
from pathlib import Path

import pytest

from solution.api import TASKS
from solution.client.skills import AssistantSettings, ChatSettings
from solution.engine.contract import Capabilities, EngineError, Pace, Scoring
from solution.engine.default_deadline import with_default_deadline
from solution.engine.default_model import LAPTOP_MODEL, SMALL_MODEL
from solution.engine.hardware.cpu import Cpu
from solution.engine.hardware.gpus import GIB
from solution.engine.launch import engine_spec
from solution.submission.submit import SubmitSettings
from tests.engine.test_default_model import OLD_LAPTOP
from tests.support import SAMPLES, Script, predictions

RANK = {"text": "title", "query": "q"}
SHOP, PERSONA = TASKS["shop"].settings_type, TASKS["persona"].settings_type
TWO_CORES, GPU = Pace(1 / 6 - 1 / 49, 1 / 49), Pace(0.01, 0.0001)
SLOW = [3, 0.5]


class Engine:
    def __init__(self, pace, generate=None):
        self.capabilities, self.generate = Capabilities(Scoring.PACKED, 4096, pace=pace), generate


def recorded_deadline(folder="out"):
    return json.loads(Path(folder, "run.json").read_text())["settings"]["deadline"]


@pytest.mark.parametrize(
    ("pace", "kind", "given", "deadline"),
    [
        (TWO_CORES, SHOP, {}, 15),
        (TWO_CORES, SubmitSettings, {}, 15),
        (TWO_CORES, PERSONA, {}, 180),
        (TWO_CORES, TASKS["rank"].settings_type, RANK, 465),
        (TWO_CORES, ChatSettings, {}, 345),
        (TWO_CORES, AssistantSettings, {}, 345),
        (TWO_CORES, AssistantSettings, {"deadline": 15}, 15),
        (GPU, PERSONA, {}, 15),
        (GPU, TASKS["rank"].settings_type, RANK, 120),
    ],
)
def test_the_default_follows_the_pace_unless_a_benchmark_fixes_it(pace, kind, given, deadline):
    assert with_default_deadline(kind.load(**given), Engine(pace)).deadline == deadline


@pytest.mark.parametrize(
    ("cpu", "kind", "model"),
    [
        (OLD_LAPTOP, SHOP, SMALL_MODEL),
        (OLD_LAPTOP, SubmitSettings, SMALL_MODEL),
        (OLD_LAPTOP, PERSONA, LAPTOP_MODEL),
        (OLD_LAPTOP, AssistantSettings, LAPTOP_MODEL),
        (Cpu(16, 6 * GIB, has_dot_products=True), ChatSettings, SMALL_MODEL),
    ],
)
def test_on_a_slow_cpu_only_a_benchmark_steps_down(monkeypatch, cpu, kind, model):
    monkeypatch.setattr(Cpu, "here", lambda: cpu)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert engine_spec(kind.load()).model == model


@pytest.mark.parametrize(("seconds", "deadline"), [(0.01, 15), (3, 195), (55, 1800), (None, 15)])
def test_an_engine_that_gives_no_pace_is_timed(monkeypatch, seconds, deadline):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])

    def generate(requests, due):
        if seconds is None:
            raise EngineError("overloaded")
        now[0] += seconds

    chosen = with_default_deadline(PERSONA.load(), Engine(None, generate))
    assert chosen.deadline == deadline


def test_a_slow_model_runs_the_whole_method_unless_a_deadline_is_given():
    replies = ["I walk my dog every morning.", "Mostly I cook, and how about you?"]
    script = Script.of(
        pace=SLOW,
        writes=[["", replies]],
        picks=[["beef", "Yes"], ["never", "Yes"], ["contradict", "No"], ["respond", "Yes"]],
    )
    said = script.run("persona", SAMPLES / "persona.json", "--limit", 2).stderr
    assert "the deadline is 4050 s" in said
    assert recorded_deadline() == 4050
    assert [(row["drafts"], row["marks"]) for row in predictions()] == [(8, [])] * 2

    said = script.run("persona", SAMPLES / "persona.json", "--limit", 3, "--deadline", 15).stderr
    assert "the deadline is" not in said
    assert recorded_deadline() == 15
    assert predictions()[2]["marks"] == ["fewer_samples", "unvetted"]


def test_a_slower_judge_than_the_agents_gets_more_time():
    agents, judge = Script.of(), Script.of("judge", pace=SLOW)
    flags = ("--limit", 1, "--max-turns", 2, "--dimensions", "goal", "--judge-model", judge.path)
    assert (
        "the deadline is 6675 s"
        in agents.run("simulate", SAMPLES / "scenarios.jsonl", *flags).stderr
    )
    assert predictions()[0]["deadlines"] * recorded_deadline() == 2 * 15 + 2 * 6675

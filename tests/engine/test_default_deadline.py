import pytest

from solution.api import TASKS
from solution.client.skills import AssistantSettings, ChatSettings
from solution.engine import default_deadline
from solution.engine.default_model import LAPTOP_MODEL, SMALL_MODEL
from solution.engine.hardware.cpu import Cpu
from solution.engine.hardware.gpus import GIB
from solution.engine.launch import engine_spec
from solution.submission.submit import SubmitSettings
from tests.engine.test_default_model import LAPTOP, OLD_LAPTOP

RANK = {"text": "title", "query": "q"}


@pytest.mark.parametrize(
    ("cpu", "kind", "given", "model", "deadline"),
    [
        (OLD_LAPTOP, TASKS["shop"].settings_type, {}, SMALL_MODEL, 15),
        (OLD_LAPTOP, SubmitSettings, {}, SMALL_MODEL, 15),
        (OLD_LAPTOP, TASKS["rank"].settings_type, RANK, LAPTOP_MODEL, 600),
        (OLD_LAPTOP, TASKS["persona"].settings_type, {}, LAPTOP_MODEL, 300),
        (OLD_LAPTOP, ChatSettings, {}, LAPTOP_MODEL, 300),
        (OLD_LAPTOP, AssistantSettings, {}, LAPTOP_MODEL, 300),
        (OLD_LAPTOP, AssistantSettings, {"deadline": 15}, LAPTOP_MODEL, 15),
        (OLD_LAPTOP, ChatSettings, {"base_url": "http://127.0.0.1/v1"}, "default", 15),
        (LAPTOP, TASKS["rank"].settings_type, RANK, LAPTOP_MODEL, 120),
        (Cpu(16, 6 * GIB, has_dot_products=True), ChatSettings, {}, SMALL_MODEL, 15),
    ],
)
def test_on_a_slow_cpu_only_a_benchmark_steps_down_and_the_rest_get_time(
    monkeypatch, cpu, kind, given, model, deadline
):
    monkeypatch.setattr(Cpu, "here", lambda: cpu)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    settings = default_deadline.with_default_deadline(kind.load(**given))
    assert (engine_spec(settings).model, settings.deadline) == (model, deadline)
    assert default_deadline.with_default_deadline(settings) == settings

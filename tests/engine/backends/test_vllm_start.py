"""What is asked of vLLM, and what is tried when it fails. The real one is in test_real_engines."""

import os
from types import SimpleNamespace

import pytest

from solution.engine.backends.vllm_start import Setup, start_with_remedies
from solution.engine.contract import Capabilities, EngineSpec, Generation, Scoring
from solution.engine.hardware import planning
from solution.engine.hardware.planning import MemoryPlan
from solution.engine.supervision.startup_check import check_engine
from solution.errors import ShoptalkError

SPEC = EngineSpec("vllm", "model")
NO_MARLIN = "MarlinLinearKernel"


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(planning, "find_gpus", list)


def load(steps, *, captures=True, overflows_with=(), on_gpus=True, quantised=True):
    """Starts a stand-in, and notes in `steps` each stop, and each start's mode and kernels."""

    def start(setup):
        mode = "eager" if setup.arguments()["enforce_eager"] else "graphs"
        disabled = os.environ.get("VLLM_DISABLED_KERNELS")
        steps.append((mode, disabled))
        if mode == "graphs" and not captures:
            raise RuntimeError("Engine core initialization failed")
        written = [Generation(("!!!!" if disabled in overflows_with else "5",))]
        engine = SimpleNamespace(
            capabilities=Capabilities(Scoring.NONE, 99), generate=lambda *_: written
        )
        check_engine(engine, SPEC)

    setup = Setup.first(
        SPEC, MemoryPlan("float16", 99, 99, 1), on_gpus=on_gpus, quantised=quantised
    )
    start_with_remedies(setup, start, lambda: steps.append("stop"))
    return steps


@pytest.mark.parametrize(
    ("faults", "expected"),
    [
        ({}, [("graphs", None)]),
        ({"on_gpus": False}, [("eager", None)]),
        ({"captures": False}, [("graphs", None), "stop", ("eager", None)]),
        ({"overflows_with": [None]}, [("graphs", None), "stop", ("graphs", NO_MARLIN)]),
        (
            {"captures": False, "overflows_with": [None]},
            [("graphs", None), "stop", ("eager", None), "stop", ("eager", NO_MARLIN)],
        ),
    ],
)
def test_each_fault_gets_its_remedy(faults, expected):
    assert load([], **faults) == expected


@pytest.mark.parametrize(("quantised", "starts"), [(True, 3), (False, 2)])
def test_an_overflow_that_nothing_cures_is_an_error(quantised, starts):
    steps = []
    with pytest.raises(ShoptalkError, match=r"writes only '!!!!'.*unquantised build"):
        load(steps, overflows_with=[None, NO_MARLIN], quantised=quantised)
    assert steps.count("stop") == starts - 1


def test_graphs_can_be_turned_off():
    os.environ["SHOPTALK_VLLM_EAGER"] = "1"
    assert load([]) == [("eager", None)]


def test_vllm_is_asked_for_the_planned_share_of_a_gpu():
    setup = Setup.first(SPEC, MemoryPlan("float16", 99, 99, 1, 0.6), on_gpus=True, quantised=False)
    assert setup.arguments()["gpu_memory_utilization"] == 0.6

"""vLLM, llama.cpp and llm-compressor, for real, on the processor: `make test-engines`."""

import json
import subprocess
from pathlib import Path

import pytest

from solution.engine.contract import (
    Deadline,
    EngineSpec,
    GenerateRequest,
    Message,
    Prompt,
    ScoreRequest,
)
from solution.methods.model import Model
from solution.shop.answering import Asked
from solution.shop.router import route
from solution.shop.task import SHOP, ShopSettings, shop_prompts
from tests.engines import VLLM_ON_CPU, llama_server
from tests.support import (
    DATA,
    ROOT,
    SAMPLES,
    SMALL_MODEL,
    needs_data,
    outputs,
    predictions,
    read_lines,
    shoptalk,
    summary,
    wait_until,
    write_lines,
)

pytestmark = pytest.mark.engines
FLAGS = ("--encoder", "none", "--deadline", 120)


@pytest.fixture(autouse=True)
def on_cpu(monkeypatch):
    for name, value in VLLM_ON_CPU.items():
        monkeypatch.setenv(name, value)


@needs_data
def test_vllm_picks_as_transformers_does():
    rows = [
        row for row in read_lines(DATA / "shop" / "development.json") if row["is_multiple_choice"]
    ]
    for backend in ("vllm", "transformers"):
        shoptalk(
            "shop",
            write_lines("in.jsonl", rows),
            *FLAGS,
            "--model",
            SMALL_MODEL,
            "--backend",
            backend,
            "--dtype",
            "float32",
            "--out",
            backend,
        )
    same = sum(a == b for a, b in zip(outputs("vllm"), outputs("transformers"), strict=True))
    print(f"\nvLLM and transformers agree on {same} of {len(rows)} picks")
    assert same >= 0.95 * len(rows)
    assert summary("vllm")["status"]["ok"] == len(rows)


def test_inside_vllm_token_counts_aborts_and_adapters():
    from solution.engine.vllm_backend import VllmEngine

    train = [
        "train",
        "lora",
        SAMPLES / "shop.jsonl",
        "--model",
        SMALL_MODEL,
        "--max-steps",
        3,
        "--batch-size",
        1,
        "--learning-rate",
        0.003,
    ]
    subprocess.run([ROOT / ".venv/bin/shoptalk", *map(str, train), "--out", "adapter"], check=True)
    engine = VllmEngine(
        EngineSpec(
            "vllm",
            SMALL_MODEL,
            adapter=Path("adapter").resolve(),
            dtype="bfloat16",
            context_length=1024,
        )
    )
    try:
        request = ScoreRequest(Prompt((Message("user", "Pick 0 or 1."),), "Answer: "), ("0", "1"))
        adapted = engine.score([request], Deadline.after(300))
        engine._adapter = None
        assert engine.score([request], Deadline.after(300))[0].logprobs != pytest.approx(
            adapted[0].logprobs, abs=0.05
        )

        sent, submit = [], engine._submit
        engine._submit = lambda ids, **options: sent.append(len(ids)) or submit(ids, **options)
        settings = ShopSettings(encoder="none", model=SMALL_MODEL)
        answerer = SHOP.answerer(settings)
        for row in read_lines(SAMPLES / "shop.jsonl")[:14]:
            question = route(row["input_field"], row["is_multiple_choice"])
            if question.options:
                sent.clear()
                list(
                    answerer.answers(
                        Asked(question.text, row["is_multiple_choice"]),
                        Model(engine, Deadline.after(300)),
                    )
                )
                assert sum(sent) <= 2 * len(
                    engine._prompts.encode(shop_prompts(settings).label(question), 1).ids
                )

        counting = Prompt((Message("user", "Count."),), "1, 2, 3, 4, 5, 6,")
        assert engine.generate([GenerateRequest(counting, 500)], Deadline.after(1))[0].timed_out
        wait_until(lambda: not engine._llm.output_processor.has_unfinished_requests(), 2)
    finally:
        engine._llm.shutdown()


def test_llama_server_answers_every_kind_of_question():
    with llama_server() as url:
        shoptalk(
            "shop", SAMPLES / "shop.jsonl", *FLAGS, "--base-url", url, "--limit", 12, "--out", "out"
        )
    assert summary()["status"]["ok"] == 12
    assert len(set(predictions()[0]["signals"]["label"])) > 2


def test_a_quantised_model_loads_in_vllm():
    quantize = [
        "quantize",
        SAMPLES / "shop.jsonl",
        "--model",
        SMALL_MODEL,
        "--limit",
        24,
        "--out",
        "small",
    ]
    subprocess.run(
        [ROOT / ".venv-quantize/bin/shoptalk", *map(str, quantize)],
        check=True,
        stderr=subprocess.DEVNULL,
    )
    [group] = json.loads(Path("small/config.json").read_text())["quantization_config"][
        "config_groups"
    ].values()
    assert group["weights"].items() >= {"num_bits": 4, "symmetric": True}.items()
    flags = (
        "--model",
        "small",
        "--backend",
        "vllm",
        "--dtype",
        "bfloat16",
        "--plain",
        "--no-multiple-choice",
    )
    assert "Paris" in shoptalk("ask", "What is the capital of France?", *FLAGS, *flags).stdout

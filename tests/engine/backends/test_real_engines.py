"""vLLM and llama.cpp, for real, on the CPU: `make test-engines`."""

import json
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from solution.engine.backends.transformers.int4_model import load_packed_for_gpus
from solution.engine.contract import (
    Deadline,
    EngineError,
    EngineLostError,
    EngineSpec,
    GenerateRequest,
    Message,
    Prompt,
    ScoreRequest,
)
from solution.engine.hardware.gpus import GIB, Gpu
from solution.engine.hardware.planning import ModelShape
from solution.engine.hub import weights_folder
from solution.engine.supervision.watchdog import Watchdog
from solution.methods.model import Model
from solution.shop.answering import Asked
from solution.shop.routing.router import route
from solution.shop.task import SHOP, ShopSettings, shop_prompts
from tests.engine.backends.packed import pack
from tests.engine.backends.test_int8 import error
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
needs_avx512 = pytest.mark.skipif(
    torch.backends.cpu.get_cpu_capability() != "AVX512",
    reason="vLLM's CPU build has 4-bit kernels for AVX-512 only",
)
FLAGS = ("--encoder", "none", "--deadline", 120)


@pytest.fixture(autouse=True)
def on_cpu(monkeypatch):
    for name, value in VLLM_ON_CPU.items():
        monkeypatch.setenv(name, value)


def capital_of_france(model, backend="vllm"):
    flags = ("--model", model, "--backend", backend, "--dtype", "bfloat16", "--plain")
    return shoptalk("ask", "What is the capital of France?", *FLAGS, *flags).stdout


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


def test_inside_vllm_token_counts_aborts_adapters_and_a_hang(monkeypatch):
    from solution.engine.backends import vllm as vllm_backend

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
    engine = vllm_backend.VllmEngine(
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
        engine._submit = lambda ids, **asked: sent.append((ids, asked)) or submit(ids, **asked)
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
                # Each call takes a branch off the question, which vLLM then has in its cache.
                ids = engine._prompts.encode(shop_prompts(settings).label(question), 1).ids
                shared = [call for call, _ in sent if call[: len(ids) - 1] == ids[:-1]]
                assert len(sent) - len(shared) <= 1
                assert not any("prompt_logprobs" in asked for _, asked in sent)

        counting = Prompt((Message("user", "Count."),), "1, 2, 3, 4, 5, 6,")
        assert engine.generate([GenerateRequest(counting, 500)], Deadline.after(1))[0].timed_out
        wait_until(lambda: not engine._llm.output_processor.has_unfinished_requests(), 2)

        monkeypatch.setattr(vllm_backend, "_HUNG_SECONDS", 1)
        [core] = [child for child in psutil.Process().children() if "EngineCor" in child.name()]
        core.suspend()
        try:
            with pytest.raises(EngineLostError):
                engine.score([request], Deadline.after(2))
        finally:
            core.resume()
    finally:
        engine._llm.shutdown()


def test_vllm_refuses_text_from_nan_logits_and_goes_on():
    tokenizer = AutoTokenizer.from_pretrained(SMALL_MODEL)
    model = AutoModelForCausalLM.from_pretrained(SMALL_MODEL)
    model.config.tie_word_embeddings = False
    model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    model.get_input_embeddings().weight.data[tokenizer.encode(" Spain")] = torch.nan
    for part in (model, tokenizer):
        part.save_pretrained("m")
    engine = Watchdog(EngineSpec("vllm", "m", dtype="float32", context_length=512), VLLM_ON_CPU)

    def capital_of(country):
        engine.wait_ready()
        prompt = Prompt((Message("user", "Name a capital."),), f"The capital of {country} is")
        return engine.generate([GenerateRequest(prompt, 8)], Deadline.after(300))[0].texts[0]

    with closing(engine):
        with pytest.raises(EngineError):  # vLLM's CPU build may also die of it
            capital_of("Spain")
        assert "Paris" in capital_of("France")


def test_vllm_starts_again_without_graphs_and_ignores_mistrals_files(monkeypatch):
    """A GPU is pretended, so that vLLM reads the settings that it would get on one."""
    from huggingface_hub import snapshot_download
    from safetensors import safe_open
    from safetensors.numpy import save_file

    from solution.engine.backends import vllm as vllm_backend

    shutil.copytree(snapshot_download(SMALL_MODEL, allow_patterns=["*.json", "*.safetensors"]), "m")
    with safe_open("m/model.safetensors", "pt") as tensors:
        index = {"weight_map": dict.fromkeys(tensors.keys(), "model.safetensors")}
    Path("m/model.safetensors.index.json").write_text(json.dumps(index))
    save_file({"layers.0.wq.weight": np.zeros(1, np.float32)}, "m/consolidated.safetensors")
    for name in ("params.json", "tekken.json"):
        Path("m", name).write_text("not to be read")
    gpu = Gpu("0", "Tesla T4", 15 * GIB, 3 * GIB, 7.5, "580.1")
    monkeypatch.setattr(vllm_backend, "find_gpus", lambda: [gpu])
    # vLLM's CPU build dies if a seeded sample's prompt is split between steps.
    monkeypatch.setattr(vllm_backend, "_BATCH_SIZES", (1, 2))
    eager, check = [], vllm_backend.check_engine

    def fail_once(engine, spec):
        eager.append(engine._llm.model_config.enforce_eager)
        if len(eager) == 1:
            raise RuntimeError("capture failed")
        check(engine, spec)

    monkeypatch.setattr(vllm_backend, "check_engine", fail_once)
    engine = vllm_backend.VllmEngine(EngineSpec("vllm", "m", dtype="float32", context_length=512))
    try:
        assert eager == [False, True]
        assert sum("EngineCor" in child.name() for child in psutil.Process().children()) == 1
        asked = Message("user", "What is the capital of France?")
        prompt = Prompt((asked,), "The capital of France is")
        [written] = engine.generate([GenerateRequest(prompt, 8)], Deadline.after(300))
        assert "Paris" in written.texts[0]
    finally:
        engine._llm.shutdown()


def test_llama_server_answers_every_kind_of_question():
    with llama_server() as url:
        shoptalk(
            "shop", SAMPLES / "shop.jsonl", *FLAGS, "--base-url", url, "--limit", 12, "--out", "out"
        )
    assert summary()["status"]["ok"] == 12
    assert len(set(predictions()[0]["signals"]["label"])) > 2


@pytest.fixture(scope="module")
def quantised(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quantised")
    shoptalk(
        "quantize", SAMPLES / "shop.jsonl", "--model", SMALL_MODEL, "--limit", 8, "--out", folder
    )
    return str(folder)


def test_the_formats_own_library_reads_a_quantised_model_as_we_do(quantised):
    theirs = AutoModelForCausalLM.from_pretrained(quantised, dtype=torch.float32)
    ours = load_packed_for_gpus(quantised, ModelShape.of(quantised), torch.float32)
    assert error(ours.eval(), theirs) < 0.02


@needs_avx512
def test_a_quantised_model_loads_in_vllm(quantised):
    assert "Paris" in capital_of_france(quantised)


@needs_avx512
def test_a_checkpoint_in_auto_gptqs_format_loads_in_vllm():
    pack(weights_folder(SMALL_MODEL), "gptq")
    assert "Paris" in capital_of_france("packed")

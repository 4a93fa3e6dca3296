import json
import shutil
import subprocess
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoTokenizer

from solution.engine.backends.transformers.int4_cuda import CudaInt4Linear
from solution.engine.backends.transformers.loader import load_causal_model
from solution.engine.hardware.planning import ModelShape
from solution.training.quantize.layer_stream import LayerStream
from solution.training.quantize.layers import quantize_layers
from solution.training.quantize.plan import QuantizationPlan
from solution.training.quantize.rounding import Hessian, round_by_gptq, round_to_nearest
from tests.engine.backends.test_int8 import error, own_threads  # noqa: F401
from tests.engine.backends.tiny import tiny_model
from tests.support import (
    ROOT,
    SAMPLES,
    SMALL_MODEL,
    choice,
    command,
    refusal,
    shoptalk,
    wait_until,
    write_lines,
)

QUESTIONS = SAMPLES / "shop.jsonl"


def save_model(model=None, **config):
    model = model or tiny_model("qwen2", vocab_size=49152, **config)
    model.to(torch.bfloat16).save_pretrained("model")
    AutoTokenizer.from_pretrained(SMALL_MODEL).save_pretrained("model")


def files_of(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def unpacked(packed):
    return CudaInt4Linear(packed, None, torch.float32)(torch.eye(packed.shape[1])).T


def test_gptq_is_the_papers_algorithm_and_beats_rounding_on_unseen_inputs():
    torch.manual_seed(0)
    mixing, weight = torch.randn(40, 1088), torch.randn(24, 1088)
    seen, unseen = (torch.randn(n, 40) @ mixing + torch.randn(n, 1088) for n in (1500, 500))
    hessian = Hessian(1088, weight.device)
    for part in seen.split(400):
        hessian.add(part)
    packed = round_by_gptq(weight, 64, torch.float16, hessian)
    misses = [
        (unseen @ (unpacked(rounded) - weight).T).norm()
        for rounded in (packed, round_to_nearest(weight, 64, torch.float16))
    ]
    assert misses[0] < 0.4 * misses[1]

    # As published: a column at a time, through the Cholesky factor of the inverse.
    exact = seen.double().T @ seen.double()
    sizes = exact.diagonal().clone()
    exact += torch.diag(sizes * (0.2 * 1088 / 1500 + 0.01) + 0.01 * sizes.median())
    order = sizes.argsort(descending=True)
    factor = torch.linalg.cholesky(exact[order][:, order].inverse(), upper=True)
    left, expected = weight.double()[:, order], torch.empty_like(weight)
    for at, column in enumerate(order):
        step = packed.scales[:, column // 64].double()
        expected[:, column] = rounded = (left[:, at] / step).round().clamp(-8, 7) * step
        left[:, at:] -= ((left[:, at] - rounded) / factor[at, at])[:, None] * factor[at, at:]
    assert torch.isclose(unpacked(packed), expected, atol=1e-4).float().mean() > 0.95


@pytest.mark.parametrize(
    ("family", "config"),
    [
        ("granite", {"embedding_multiplier": 12.0, "residual_multiplier": 0.22}),
        (
            "gemma3_text",
            {"sliding_window": 4, "layer_types": ["sliding_attention", "full_attention"]},
        ),
        ("phi3", {"eos_token_id": 0}),
    ],
)
def test_a_layer_at_a_time_computes_what_the_whole_model_does(family, config):
    tiny_model(family, **config).save_pretrained("model")
    ids = list(range(3, 20))
    stream, whole = LayerStream("model", [ids], "cpu"), load_causal_model("model", "float32")
    with torch.no_grad():
        for at in range(2):
            stream.run(at, stream.layer(at))
        expected = whole.model(torch.tensor([ids])).last_hidden_state
        assert torch.allclose(whole.model.norm(stream.states[0]), expected, atol=1e-5)


def test_with_no_file_it_rounds_and_warns_of_activations_near_float16s_limit():
    model = tiny_model("qwen2", vocab_size=49152, tie_word_embeddings=True)
    model.model.layers[1].self_attn.k_proj.bias.data[3] = 40960
    save_model(model)
    Path("model/similarity_weights.json").write_text("{}")
    done = shoptalk("quantize", "--model", "model", "--out", "small")
    assert "no calibration" in done.stdout
    assert "in model.layers.1.self_attn.k_proj, 63% of float16's 65,504" in done.stdout
    assert "may overflow" in done.stderr
    assert "layer 1 of 2 is quantised; 0:00:" in done.stderr
    assert {"similarity_weights.json", "tokenizer.json"} < files_of("small").keys()
    assert "lm_head.weight" not in load_file("small/model-00003-of-00003.safetensors")
    assert 0.001 < error(load_causal_model("small"), load_causal_model("model", "float32")) < 0.25


def test_a_run_that_is_stopped_or_killed_resumes_to_the_same_bytes():
    save_model(num_hidden_layers=24)
    flags = ("quantize", QUESTIONS, "--model", "model", "--limit", 3, "--out")
    assert "overflow" not in shoptalk(*flags, "whole").stderr
    assert "after layer 1 of 24" in refusal(*flags, "parts", "--budget", 0.001, code=1)
    with subprocess.Popen(command(*flags, "parts"), stderr=subprocess.DEVNULL) as process:
        wait_until(Path("parts/model-00003-of-00025.safetensors").exists)
        process.kill()
    assert not Path("parts/config.json").exists()
    assert "other prompts; give another --out" in refusal(*flags, "parts", "--seed", 1)
    assert "layer 2 of 24 is" not in shoptalk(*flags, "parts").stderr
    assert files_of("parts") == files_of("whole")


def test_the_small_model_is_nearer_its_original_by_gptq_and_still_answers():
    scored = write_lines("scored.jsonl", [choice()])
    flags = ("--model", SMALL_MODEL, "--limit", 3, "--encoder", "none")
    done = shoptalk("quantize", QUESTIONS, *flags, "--score-on", scored, "--out", "gptq")
    assert "in 4 bits" in done.stdout
    assert "fallback" not in done.stderr
    shoptalk("quantize", "--model", SMALL_MODEL, "--limit", 1, "--out", "nearest")
    text = "A kettle boils water for tea. Which of these shoes is best for running on a wet road?"
    ids = AutoTokenizer.from_pretrained("gptq")(text, return_tensors="pt").input_ids
    with torch.inference_mode():
        exact, *rounded = (
            load_causal_model(name, "float32")(ids).logits[0].log_softmax(-1)
            for name in (SMALL_MODEL, "gptq", "nearest")
        )
    gptq, nearest = ((exact.exp() * (exact - logs)).sum(-1).mean() for logs in rounded)
    assert gptq < nearest < 1


@pytest.mark.parametrize(
    ("config", "code", "cause"),
    [
        ({"vision_config": {}}, 2, "a vision or audio tower"),
        ({"num_experts": 8}, 2, "experts"),
        ({"hidden_size": 72}, 2, "no group of 32"),
        ({"num_hidden_layers": 10**12}, 1, "GiB of disk at small, and"),
        ({"intermediate_size": 1 << 20}, 1, "GiB of memory, and"),
    ],
)
def test_what_it_would_get_wrong_or_has_no_room_for_is_refused_first(config, code, cause):
    AutoTokenizer.from_pretrained(SMALL_MODEL).save_pretrained("model")
    shape = {"model_type": "llama", "hidden_size": 128, "intermediate_size": 128}
    Path("model/config.json").write_text(json.dumps(shape | {"num_attention_heads": 1} | config))
    assert cause in refusal("quantize", QUESTIONS, "--model", "model", "--out", "small", code=code)
    assert not Path("small").exists()


def test_a_folder_of_other_files_is_left_alone():
    shutil.copytree(SAMPLES, "small")
    assert "holds other files" in refusal("quantize", "--model", "model", "--out", "small")


def test_stored_folders_load_and_resume():
    shutil.copytree(ROOT / "tests" / "stored" / "quantized-1", ".", dirs_exist_ok=True)
    prompts = [tuple(range(3, 40))]
    plan = QuantizationPlan("model", Path("interrupted"), ModelShape.of("model"), 64, prompts, True)
    plan.refuse_another_run()
    first_layer = Path("interrupted/model-00001-of-00003.safetensors")
    written = first_layer.stat().st_mtime_ns
    quantize_layers(plan, LayerStream("model", prompts, "cpu"), None)
    assert first_layer.stat().st_mtime_ns == written
    for folder in ("finished", "interrupted"):
        assert error(load_causal_model(folder), load_causal_model("model", "float32")) < 0.1

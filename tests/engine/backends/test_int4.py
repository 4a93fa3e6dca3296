import os
from pathlib import Path

import pytest
import torch
import transformers
from accelerate.utils import compute_module_sizes

from solution.engine.backends.transformers.int4_avx2 import Avx2Int4Linear
from solution.engine.backends.transformers.int4_cuda import device_map
from solution.engine.backends.transformers.int4_model import load_packed_for_gpus
from solution.engine.backends.transformers.int4_weights import PackedWeights
from solution.engine.backends.transformers.loader import load_causal_model, number_format
from solution.engine.hardware.planning import ModelShape
from solution.engine.hub import weights_folder
from solution.errors import InputError, ShoptalkError
from tests.engine.backends.packed import pack
from tests.engine.backends.test_int8 import error, own_threads, saved_model  # noqa: F401
from tests.engine.backends.tiny import Loop, tiny_model
from tests.support import SMALL_MODEL, choice, shoptalk, summary, write_lines

HAS_AVX2 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


@pytest.mark.parametrize("layout", ["gptq", "gptq_v2", "compressed-tensors"])
@pytest.mark.parametrize(
    "options",
    [{}, {"group": -1}, {"desc_act": True}, {"group": 32, "symmetric": False, "desc_act": True}],
)
def test_packed_weights_compute_as_the_same_weights_dequantised(layout, options):
    tiny_model("qwen2", initializer_range=0.1).half().save_pretrained("model")
    pack("model", layout, **options)
    packed = load_causal_model("packed")
    kernel = "avx2" if HAS_AVX2 and options.get("symmetric", True) else "onnxruntime"
    assert number_format(packed) == {"dtype": "int4", "kernel": kernel}
    dequantised = load_causal_model("dequantised", "float32")
    assert error(packed, dequantised) < 0.04
    assert error(packed, load_causal_model("model", "float32")) > 0.1
    for dtype, tolerance in ((torch.float32, 1e-5), (torch.float16, 0.01)):
        for_gpus = load_packed_for_gpus("packed", ModelShape.of("packed"), dtype)
        assert error(for_gpus.eval(), dequantised) < tolerance


@pytest.mark.skipif(not HAS_AVX2, reason="needs an x86 CPU")
@pytest.mark.parametrize("tokens", [0, 1, 7, 259])
def test_the_kernel_is_exact_on_whole_numbers_even_at_the_ends_of_their_range(tokens):
    torch.manual_seed(tokens)
    levels, inputs = torch.randint(-8, 8, (21, 256)), torch.randint(-127, 128, (tokens, 256))
    levels[0], levels[1], inputs[:, ::64], inputs[:1], inputs[1:2] = -8, 7, 127, 127, -127
    scales = torch.randint(1, 4, (21, 2)).float()
    layer = Avx2Int4Linear(PackedWeights.from_levels(levels, scales), None)
    weight = levels * scales.repeat_interleave(128, dim=1)
    assert torch.equal(layer(inputs.float()), inputs.float() @ weight.T)
    odd = torch.zeros(3, 256)
    odd[0, 70], odd[1, 3] = torch.nan, torch.inf
    assert layer(odd).isfinite().any(dim=1).tolist() == [False, False, True]


@pytest.mark.skipif(not HAS_AVX2, reason="needs an x86 CPU")
def test_with_no_compiler_it_says_so_and_runs_on_onnx_runtime(monkeypatch):
    tiny_model("llama", vocab_size=49152).save_pretrained("model")
    transformers.AutoTokenizer.from_pretrained(SMALL_MODEL).save_pretrained("model")
    pack("model", "compressed-tensors")
    monkeypatch.setenv("CC", "no-such-compiler")
    questions = write_lines("in.jsonl", [choice()])
    done = shoptalk("shop", questions, "--model", "packed", "--encoder", "none", "--out", "out")
    assert "`no-such-compiler` cannot build" in done.stderr
    assert '"kernel": "onnxruntime"' in Path("out/run.json").read_text()
    assert summary()["status"]["ok"] == 1


def test_on_gpus_weights_stay_packed_and_are_split_only_where_one_is_too_small():
    config = {"num_hidden_layers": 8, "tie_word_embeddings": True}
    tiny_model("qwen2", **config).half().save_pretrained("model")
    pack("model", "gptq")
    model = load_packed_for_gpus("packed", ModelShape.of("packed"), torch.float16)
    assert Loop(model.eval(), tolerance=0.6).runner.batches
    size = compute_module_sizes(model)[""]
    assert size < Path("model/model.safetensors").stat().st_size / 3

    def places(*shares):
        free = {gpu: (2 << 30) + int(share * size) for gpu, share in enumerate(shares)}
        return device_map(model, "packed", free)

    assert places(0.5, 1.1) == {"": 1}
    assert set(places(0.9, 0.9).values()) == {0, 1}
    with pytest.raises(ShoptalkError, match="the GPUs have room for"):
        places(0.4, 0.4)


def test_the_small_model_in_4_bits_predicts_as_its_dequantised_weights_do():
    pack(weights_folder(SMALL_MODEL), "gptq")
    text = (
        "A kettle boils water for tea. The capital of France is Paris, and that of Italy is Rome."
    )
    ids = transformers.AutoTokenizer.from_pretrained("packed")(text, return_tensors="pt").input_ids
    packed, dequantised = load_causal_model("packed"), load_causal_model("dequantised", "float32")
    with torch.inference_mode():
        ours, exact = (model(ids).logits[0].log_softmax(-1) for model in (packed, dequantised))
    assert (exact.exp() * (exact - ours)).sum(-1).mean() < 0.05
    loop = Loop(packed, tolerance=0.6)
    assert loop.runner.batches
    assert loop.runner.pool.bytes_a_token == 30 * 2 * 192 * 2  # layers, keys and values, float16
    *prompt, last = ids[0].tolist() * 2
    with torch.inference_mode():
        expected = dequantised(torch.tensor([prompt])).logits[0, -1].log_softmax(-1)[last]
    assert loop.score([tuple(prompt)], [(last,)]) == [[pytest.approx(float(expected), abs=0.3)]]


def test_an_adapter_applies_on_top():
    from peft import LoraConfig, get_peft_model

    pack(saved_model("model"), "compressed-tensors")
    config = LoraConfig(target_modules=["v_proj"], lora_alpha=64, init_lora_weights=False)
    get_peft_model(load_causal_model("dequantised", "float32"), config).save_pretrained("adapter")
    adapted = load_causal_model("packed", adapter=Path("adapter"))
    assert error(adapted, load_causal_model("dequantised", "float32", Path("adapter"))) < 0.1
    assert error(adapted, load_causal_model("dequantised", "float32")) > 0.3


def test_a_truncated_checkpoint_and_other_widths_are_refused_by_name():
    pack(saved_model("model"), "gptq")
    os.truncate("packed/model.safetensors", 20_000)
    with pytest.raises(InputError, match="check that its files are whole"):
        load_causal_model("packed")
    config = Path("packed/config.json")
    config.write_text(config.read_text().replace('"bits": 4', '"bits": 3'))
    with pytest.raises(InputError, match="has 3-bit weights"):
        load_causal_model("packed")

"""The transformers back end on a real GPU, against the CPU. Nothing here is downloaded."""

from pathlib import Path

import pytest
import torch

from solution import notices
from solution.engine.backends.transformers.int4_cuda import CudaInt4Linear, use_triton
from solution.engine.backends.transformers.int4_weights import PackedWeights, paired
from solution.engine.backends.transformers.loader import load_causal_model, number_format
from tests.engine.backends.packed import pack
from tests.engine.backends.tiny import Loop, generating, tiny_model

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

PROMPTS = [tuple(3 + (at * step) % 61 for at in range(n)) for step, n in ((1, 5), (7, 9), (5, 300))]
ENDINGS = [(4,), (5, 6), (5, 7, 8)]


def on_the_cpu(name, adapter=None):
    return load_causal_model(name, "float32", adapter).cpu()


def scores(model):
    loop = Loop(model, tolerance=0.6)
    assert loop.runner.batches
    # Alone, the short prompts take the kernel for few tokens.
    alone = [loop.score([prompt], ENDINGS)[0] for prompt in PROMPTS]
    return torch.tensor(alone + loop.score([prompt[::-1] for prompt in PROMPTS], ENDINGS))


@pytest.mark.parametrize(
    ("height", "width", "group"), [(512, 3584, 128), (3584, 18944, 128), (21, 200, 64), (9, 72, 72)]
)
def test_each_kernel_multiplies_as_float64_does(height, width, group):
    torch.manual_seed(0)
    levels, groups = torch.randint(16, (height, width)), torch.arange(width) // group
    scales = (0.01 * torch.rand(height, int(groups[-1]) + 1)).half()
    zeros, bias = torch.randint(6, 11, scales.shape).byte(), torch.randn(height).half()
    weight = (levels - zeros[:, groups]) * scales[:, groups].double()
    packed = PackedWeights(paired(levels.byte()), scales, group, zeros)
    layer = CudaInt4Linear(packed, bias, torch.float16).cuda()
    use_triton([layer])
    assert layer.kernel == "triton"
    for tokens in (1, 2, 7, 24, 25, 300):
        inputs = torch.randn(1, tokens, width).half()
        exact = inputs.double() @ weight.T + bias
        assert (layer(inputs.cuda()).cpu() - exact).norm() / exact.norm() < 2e-3


@pytest.mark.parametrize(
    ("layout", "options"),
    [("compressed-tensors", {}), ("gptq", {"group": 32, "symmetric": False, "desc_act": True})],
)
def test_a_packed_model_in_float16_scores_and_generates_as_on_the_cpu(layout, options):
    tiny_model("qwen2", initializer_range=0.1).half().save_pretrained("model")
    pack("model", layout, **options)
    model, reference = load_causal_model("packed", "float16"), on_the_cpu("dequantised")
    assert number_format(model) == {"dtype": "int4", "kernel": "triton"}
    with torch.inference_mode():
        [sequence] = Loop(model, tolerance=0.6).run(generating(PROMPTS[1], 20))
        logits = reference(torch.tensor([sequence.tokens])).logits[0, len(PROMPTS[1]) - 1 : -1]
    chosen = logits[range(20), sequence.tokens[-20:]]
    assert (logits.amax(-1) - chosen).max() < 0.02
    found = scores(load_causal_model("packed", "float16"))
    assert torch.allclose(found, scores(reference), atol=0.03)
    assert not torch.allclose(found, scores(on_the_cpu("model")), atol=0.03)


def test_an_adapter_applies_on_top():
    from peft import LoraConfig, get_peft_model

    tiny_model("qwen2", initializer_range=0.1).half().save_pretrained("model")
    pack("model", "compressed-tensors")
    config = LoraConfig(target_modules="all-linear", lora_alpha=4, init_lora_weights=False)
    get_peft_model(on_the_cpu("dequantised"), config).save_pretrained("adapter")
    found = scores(load_causal_model("packed", "float16", Path("adapter")))
    assert torch.allclose(found, scores(on_the_cpu("dequantised", Path("adapter"))), atol=0.03)
    assert not torch.allclose(found, scores(on_the_cpu("dequantised")), atol=0.1)


@pytest.mark.parametrize("fault", [lambda *_: 1 / 0, lambda inputs, *_: inputs[:, :1]])
def test_where_the_kernel_fails_or_is_wrong_it_says_so_and_unpacks_each_layer(monkeypatch, fault):
    tiny_model("qwen2", initializer_range=0.1).half().save_pretrained("model")
    pack("model", "gptq")
    monkeypatch.setattr("solution.engine.backends.transformers.int4_triton.linear", fault)
    with notices.listening() as heard:
        model = load_causal_model("packed", "float16")
    assert number_format(model) == {"dtype": "int4", "kernel": "unpacking"}
    assert any("Triton kernel cannot run" in note for note in heard)
    assert torch.allclose(scores(model), scores(on_the_cpu("dequantised")), atol=0.03)

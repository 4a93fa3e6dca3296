import os
from pathlib import Path

import pytest
import torch
import transformers
from safetensors.torch import load_file, save

from solution.engine.backends.transformers.int8_layers import Int8Linear, layer_graph
from solution.engine.backends.transformers.loader import load_causal_model
from solution.engine.backends.transformers.onnx_attention import onnx_attention
from solution.errors import InputError
from tests.engine.backends.tiny import tiny_model
from tests.support import SMALL_MODEL, shoptalk

TOKENS = torch.arange(3, 40)[None]


@pytest.fixture(autouse=True)
def own_threads():
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


def saved_model(folder, seed=0):
    torch.manual_seed(seed)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    config = transformers.Qwen2Config(vocab_size=64, tie_word_embeddings=True, **sizes, **heads)
    model = transformers.AutoModelForCausalLM.from_config(config)
    for name, values in model.named_parameters():
        if name.endswith("bias"):
            values.data.normal_(0, 0.1)
    model.to(torch.bfloat16).save_pretrained(folder)
    return str(Path(folder).resolve())


@torch.inference_mode()
def error(model, reference):
    exact = reference(TOKENS).logits
    return float((model(TOKENS).logits - exact).norm() / exact.norm())


def error_in_int8(folder):
    return error(load_causal_model(folder, "int8"), load_causal_model(folder, "float32"))


def layer_of(weight):
    Path("layer.onnx").write_bytes(layer_graph(weight))
    return Int8Linear(Path("layer.onnx"), None)


def test_an_outlying_channel_does_not_drown_the_others():
    torch.manual_seed(0)
    weight, inputs = torch.randn(96, 512), torch.randn(8, 512)
    weight[:, 7], inputs[:, 7] = 0, 100
    exact, layer = inputs @ weight.T, layer_of(weight)
    assert (layer(inputs) - exact).norm() / exact.norm() < 0.1
    torch.testing.assert_close(layer(inputs[:1]), layer(inputs)[:1], atol=0.05, rtol=0)


def test_the_largest_values_do_not_saturate():
    # Rotated, a lone channel becomes a block that is at the top of the range throughout.
    lone = torch.eye(64)[:1]
    assert float(layer_of(lone)(lone)) == pytest.approx(1, abs=0.01)


def test_attention_on_onnx_runtime_is_pytorchs():
    queries, keys, values = torch.randn(1, 2, 600, 8), *torch.randn(2, 1, 2, 2100, 8)
    mask = torch.full((1, 1, 600, 2100), -torch.inf).triu(1501)
    exact = torch.nn.functional.scaled_dot_product_attention(queries, keys, values, mask, scale=0.5)
    torch.testing.assert_close(onnx_attention(queries, keys, values, mask, 0.5), exact[0])


def test_a_model_is_converted_once_and_again_when_any_of_its_weights_change(caplog):
    folder = saved_model("model")
    for _ in range(2):
        assert 0 < error_in_int8(folder) < 0.05
    assert caplog.text.count("converting") == 1
    tensors = {name: t.clone() for name, t in load_file("model/model.safetensors").items()}
    tensors["model.layers.1.mlp.down_proj.weight"][1:3] *= -200
    before = Path("model/model.safetensors").stat()
    Path("model/model.safetensors").write_bytes(save(tensors, {"format": "pt"}))
    os.utime("model/model.safetensors", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert error_in_int8(folder) < 0.1


@pytest.mark.parametrize("pattern", ["*.onnx", "*.json"])
def test_a_truncated_file_in_the_cache_is_made_again(pattern):
    whole = error_in_int8(folder := saved_model("model"))
    file = next(Path("cache").rglob(pattern))
    os.truncate(file, file.stat().st_size - 9)
    assert error_in_int8(folder) == whole


def test_experts_are_refused_in_int8_and_never_widened():
    tiny_model("qwen3_moe", num_experts=4, num_experts_per_tok=2).save_pretrained("model")
    with pytest.raises(InputError, match="leave --dtype out"):
        load_causal_model("model", "int8")
    assert {values.dtype for values in load_causal_model("model").parameters()} == {torch.bfloat16}


def test_a_recurrent_model_runs_in_int8_or_names_the_flag():
    tiny_model("falcon_mamba").save_pretrained("runs")
    assert error_in_int8("runs") < 0.05
    tiny_model("falcon_mamba", time_step_rank=64).save_pretrained("reads-its-weights")
    with pytest.raises(InputError, match="--dtype"):
        load_causal_model("reads-its-weights", "int8")


def test_an_adapter_applies_on_top():
    from peft import LoraConfig, get_peft_model

    folder, adapter = saved_model("model"), Path("adapter")
    config = LoraConfig(target_modules=["v_proj"], lora_alpha=64, init_lora_weights=False)
    get_peft_model(load_causal_model(folder, "float32"), config).save_pretrained(adapter)
    adapted = load_causal_model(folder, "int8", adapter)
    assert error(adapted, load_causal_model(folder, "float32", adapter)) < 0.1
    assert error(adapted, load_causal_model(folder, "float32")) > 0.3


def test_a_real_model_answers_in_8_bits():
    flags = "--model", SMALL_MODEL, "--dtype", "int8", "--plain", "--deadline", 120
    assert "Paris" in shoptalk("ask", "What is the capital of France?", *flags).stdout

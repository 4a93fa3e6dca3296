"""Training and merging where memory or disk is short."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from solution.engine.backends.transformers import loader
from solution.engine.hardware.gpus import GIB, Gpu
from solution.engine.hardware.planning import ModelShape
from solution.errors import ShoptalkError
from solution.training import capacity
from solution.training.example_tokens import Tokens
from solution.training.lora import launcher
from solution.training.lora.adapted_model import adapted_model
from solution.training.lora.command import train_lora
from solution.training.lora.job import DeviceLayout
from solution.training.lora.packing import as_inputs, mask_dtype, summed_loss
from solution.training.lora.settings import LoraSettings
from solution.training.merge import Merge
from tests.engine.backends.test_int8 import own_threads  # noqa: F401
from tests.engine.backends.tiny import tiny_model
from tests.support import choice, refusal, write_lines

EIGHT_B = {"hidden_size": 4096, "intermediate_size": 12800, "num_hidden_layers": 40}
EIGHT_B |= {"num_attention_heads": 32, "num_key_value_heads": 8, "vocab_size": 49159}
EIGHT_B |= {"tie_word_embeddings": True, "torch_dtype": "bfloat16"}


def model(**config):
    for folder in ("model", "adapter"):
        Path(folder).mkdir()
    Path("model/config.json").write_text(json.dumps(EIGHT_B | config))
    Path("adapter/adapter_config.json").write_text('{"base_model_name_or_path": "model"}')
    write_lines("in.jsonl", [choice()])
    return ModelShape.of("model")


@pytest.fixture
def machine(monkeypatch):
    """With no BF16 instructions and no GPU."""

    def build(memory, disk=1000):
        for module in (capacity, launcher):
            monkeypatch.setattr(module, "available_memory", lambda: memory * GIB)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=disk * GIB))

    monkeypatch.setattr(loader, "best_dtype", lambda _: torch.float32)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    return build


@pytest.mark.parametrize(
    ("memory", "flags", "dtype", "checkpointed", "widens"),
    [
        (64, {}, "int8", 0, False),
        (32, {}, "int8", 21, False),
        (22, {}, "int8", 39, False),
        (22, {"layers": 10}, "int8", 0, False),
        (64, {"dtype": "float32"}, "float32", 0, False),
        (22, {"dtype": "float32"}, "float32", 40, True),
    ],
)
def test_the_8b_model_trains_in_the_quickest_way_that_fits(
    machine, memory, flags, dtype, checkpointed, widens
):
    machine(memory)
    layout = launcher.lay_out(model(), [], LoraSettings(**flags))
    assert layout == DeviceLayout(
        dtype=dtype, checkpointed_layers=checkpointed, widens_by_layer=widens
    )


@pytest.mark.parametrize(
    "command", [("lora", "in.jsonl", "--model", "model"), ("merge", "adapter")]
)
def test_a_model_too_large_for_this_machine_is_refused_with_the_figures(command):
    model(num_hidden_layers=400_000)
    error = refusal("train", *command, "--out", "out", code=1)
    assert " GiB of " in error
    assert "GiB is free" in error
    assert not Path("out").exists()


def test_too_little_disk_or_gpu_memory_is_refused(machine):
    shape = model()
    machine(22, disk=1)
    with pytest.raises(ShoptalkError, match=r"training needs 1\.8 GiB of disk at out, and 1\.0"):
        train_lora([Path("in.jsonl")], Path("out"), LoraSettings(model="model"))
    # Memory is checked first, so a 24 GB machine has enough of that.
    with pytest.raises(ShoptalkError, match=r"merging needs 15\.2 GiB of disk"):
        Merge([Path("adapter")], None, Path("out"))
    busy = Gpu("0", "Tesla T4", 15 * GIB, 4 * GIB, 7.5, "580")
    with pytest.raises(ShoptalkError, match=r"GiB of GPU memory, and 4\.0 GiB is free"):
        launcher.lay_out(shape, [busy], LoraSettings())


def step(layout, **flags):
    """The adapter's gradients, the bytes that are kept for them, and the model."""
    inputs = as_inputs([Tokens(tuple(range(5, 50)), (7, 8)), Tokens((5, 6, 9), (3,))])
    adapted, kept = adapted_model("base", layout, LoraSettings(**flags)).train(), []
    trained = {name: p for name, p in adapted.named_parameters() if p.requires_grad}
    torch.manual_seed(0)
    for values in trained.values():
        torch.nn.init.normal_(values, std=0.02)
    with torch.autograd.graph.saved_tensors_hooks(
        lambda saved: kept.append(saved.nbytes) or saved, lambda saved: saved
    ):
        summed_loss(adapted, inputs, mask_dtype(adapted)).backward()
    return {name: p.grad for name, p in trained.items()}, sum(kept), adapted


def test_the_lean_ways_keep_16_bits_and_fewer_activations_and_give_the_same_gradients():
    tiny_model("llama").bfloat16().save_pretrained("base")
    expected, kept, _ = step(DeviceLayout())
    half, half_kept, _ = step(DeviceLayout(checkpointed_layers=1))
    lean, lean_kept, adapted = step(DeviceLayout(checkpointed_layers=2, widens_by_layer=True))
    torch.testing.assert_close([half, lean], [expected, expected])
    assert {p.dtype for n, p in adapted.named_parameters() if "base_layer" in n} == {torch.bfloat16}
    assert lean_kept < kept / 5 < half_kept < kept * 0.7


@pytest.mark.usefixtures("own_threads")
@pytest.mark.parametrize("best", [torch.float32, torch.bfloat16])
def test_8_bit_layers_give_float32s_gradients_though_tokens_have_nearly_the_same_weights(
    monkeypatch, best
):
    monkeypatch.setattr("solution.training.lora.adapted_model.best_dtype", lambda _: best)
    base = tiny_model("llama", vocab_size=128, attention_bias=True)
    for layer in base.model.layers:
        torch.nn.init.normal_(layer.self_attn.v_proj.bias, std=0.1)
    base.lm_head.weight.data += torch.randn(64) / 4
    base.model.norm.weight.data /= 10
    base.bfloat16().save_pretrained("base")
    expected, found = (step(DeviceLayout(dtype=dtype))[0] for dtype in ("float32", "int8"))
    for name, gradient in expected.items():
        assert (found[name] - gradient).norm() < gradient.norm() / 10, name


@pytest.mark.parametrize("checkpointed", [0, 1])
def test_no_gradient_goes_below_the_adapted_layers(checkpointed):
    tiny_model("llama", num_hidden_layers=3).save_pretrained("base")
    gradients, _, adapted = step(DeviceLayout(checkpointed_layers=checkpointed), layers=2)
    assert {name.split(".")[4] for name in gradients} == {"1", "2"}
    assert all(gradient.any() for gradient in gradients.values())
    states = adapted(torch.tensor([[1, 2]]), output_hidden_states=True).hidden_states
    assert [state.requires_grad for state in states] == [False, False, True, True]

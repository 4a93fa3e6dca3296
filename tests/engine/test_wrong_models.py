"""Things given as --model or --adapter that are not what was meant."""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from solution.engine.adapter_check import check_adapter
from solution.errors import InputError
from tests.fake_server import FakeServer
from tests.support import refusal, shoptalk

ASK = ("ask", "Size?", "--encoder", "none")


def model(name="model"):
    Path(name).mkdir()
    Path(name, "config.json").write_text(json.dumps({"hidden_size": 64, "num_hidden_layers": 4}))
    return name


def adapter(width=64, layers=4):
    Path("tuned").mkdir()
    Path("tuned/adapter_config.json").write_text('{"base_model_name_or_path": "maker/Base-7B"}')
    tensors = {
        f"base_model.model.model.layers.{layer}.{part}.weight": np.zeros(shape, np.float32)
        for layer in range(layers)
        for part, shape in {
            "self_attn.q_proj.lora_A": (2, width),
            "self_attn.q_proj.lora_B": (64, 2),
            "mlp.down_proj.lora_A": (2, 64),
        }.items()
    }
    save_file(tensors, "tuned/adapter_model.safetensors")
    return Path("tuned")


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("files/small.gguf", "-m files/small.gguf"),
        ("files", "-m files/small.gguf"),
        ("maker/Small-GGUF:Q4_K_M", "-hf maker/Small-GGUF:Q4_K_M"),
    ],
)
def test_gguf_is_sent_to_a_server(name, source):
    Path("files").mkdir()
    Path("files/small.gguf").write_bytes(b"GGUF")
    assert f"`llama-server {source}`, and give --base-url" in refusal(*ASK, "--model", name)


def test_a_server_may_call_its_model_by_a_gguf_name():
    with FakeServer(text="Large.") as server:
        assert "Large" in shoptalk(*ASK, "--base-url", server.url, "--model", "a.gguf").stdout


def test_an_adapter_given_as_the_model_names_its_base():
    assert "--model maker/Base-7B --adapter tuned" in refusal(*ASK, "--model", adapter())


@pytest.mark.parametrize(("width", "layers"), [(96, 4), (64, 6)])
def test_an_adapter_of_another_shape_is_refused_before_loading(width, layers):
    error = refusal(*ASK, "--model", model(), "--adapter", adapter(width, layers))
    assert f"{layers} layers of width {width}, and model has 4 of width 64" in error
    assert "give --model maker/Base-7B" in error


@pytest.mark.parametrize(("name", "is_noted"), [("Base-7B-GPTQ-Int4", False), ("Other-7B", True)])
def test_an_adapter_that_fits_another_name_gets_a_note(name, is_noted, caplog):
    check_adapter(adapter(), model(name))
    assert ("was trained on maker/Base-7B" in caplog.text) is is_noted


@pytest.mark.parametrize("damaged", ["adapter_config.json", "adapter_model.safetensors"])
def test_a_damaged_adapter_is_named(damaged):
    folder = adapter()
    (folder / damaged).write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(InputError, match=damaged):
        check_adapter(folder, model())

import os
from pathlib import Path

import pytest
import torch
import transformers

from solution.engine.backends.transformers.loading import load_causal_model, number_format
from solution.engine.hub import weights_folder
from solution.errors import InputError
from tests.engine.backends.packed import pack
from tests.engine.backends.test_int8 import error, own_threads, saved_model  # noqa: F401
from tests.engine.backends.tiny import Loop, tiny_model
from tests.support import SMALL_MODEL


@pytest.mark.parametrize("layout", ["gptq", "gptq_v2", "compressed-tensors"])
@pytest.mark.parametrize(
    "options", [{}, {"group": -1}, {"group": 32, "symmetric": False, "desc_act": True}]
)
def test_packed_weights_compute_as_the_same_weights_dequantised(layout, options):
    tiny_model("qwen2", initializer_range=0.1).half().save_pretrained("model")
    pack("model", layout, **options)
    packed = load_causal_model("packed")
    assert number_format(packed) == {"dtype": "int4"}
    assert error(packed, load_causal_model("dequantised", "float32")) < 0.04
    assert error(packed, load_causal_model("model", "float32")) > 0.1


def test_the_small_model_in_4_bits_predicts_as_its_dequantised_weights_do():
    pack(weights_folder(SMALL_MODEL), "gptq")
    text = (
        "A kettle boils water for tea. The capital of France is Paris, and that of Italy is Rome."
    )
    ids = transformers.AutoTokenizer.from_pretrained("packed")(text, return_tensors="pt").input_ids
    packed = load_causal_model("packed")
    with torch.inference_mode():
        ours, exact = (
            model(ids).logits[0].log_softmax(-1)
            for model in (packed, load_causal_model("dequantised", "float32"))
        )
    assert (exact.exp() * (exact - ours)).sum(-1).mean() < 0.05
    assert Loop(packed, tolerance=0.6).runner.batches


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

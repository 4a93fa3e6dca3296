"""Habits of models on GPUs, played on the CPU."""

from types import SimpleNamespace

import pytest
import torch
from accelerate.utils import send_to_device

from solution import notices
from solution.engine.backends.transformers.engine import TransformersEngine
from solution.engine.contract import EngineSpec
from solution.training.example_tokens import Tokens
from solution.training.lora.packing import loss_of
from tests.engine.backends.tiny import Loop, tiny_model
from tests.support import SMALL_MODEL


def test_a_split_model_batches_and_trains_though_its_arguments_go_to_the_first_gpu():
    def to_another_device(_, arguments, options):
        index = send_to_device(options["logits_to_keep"], "meta")
        if torch.is_tensor(index):
            raise RuntimeError("indices should be on the same device as the indexed tensor")
        return arguments, options | {"logits_to_keep": index}

    model, pack = tiny_model("llama"), [Tokens((5, 6, 7), (8, 9))]
    whole = loss_of(model, pack)
    model.register_forward_pre_hook(to_another_device, with_kwargs=True)
    assert loss_of(model, pack) == whole
    assert Loop(model).runner.batches


@pytest.mark.parametrize("is_qlora", [True, False])
def test_rounding_in_16_bits_is_allowed_for_under_qlora_and_else_noted(is_qlora):
    model = tiny_model("llama")
    model.lm_head.register_forward_hook(lambda *call: call[2] + 0.02 * torch.randn_like(call[2]))
    if is_qlora:
        config = SimpleNamespace(quant_method="bitsandbytes")
        model.hf_quantizer = SimpleNamespace(quantization_config=config)
    with notices.listening() as heard:
        engine = TransformersEngine(EngineSpec("transformers", SMALL_MODEL), model)
    engine.close()
    assert (engine.capabilities.concurrency > 1) is is_qlora
    assert any("one request at a time" in note for note in heard) is not is_qlora

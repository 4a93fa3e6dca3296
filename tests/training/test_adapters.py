"""Adapters as other people save them."""

from pathlib import Path

import pytest
import torch
import transformers
from peft import LoraConfig, get_peft_model

from solution.engine.backends.transformers.loader import load_causal_model
from solution.engine.hub import load_pretrained
from solution.errors import InputError
from solution.training.merge import Merge
from tests.engine.backends.test_int8 import own_threads  # noqa: F401
from tests.engine.backends.tiny import tiny_model
from tests.support import SMALL_MODEL

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TOKENS = torch.arange(3, 40)[None]
KINDS = {
    "tied head": {"target_modules": ["lm_head", "v_proj"]},
    "tied embedding": {"target_modules": ["embed_tokens"]},
    "saved head": {"target_modules": ["v_proj"], "modules_to_save": ["lm_head"]},
    "dora": {"target_modules": ["v_proj"], "use_dora": True},
    "pissa": {"target_modules": ["v_proj"], "init_lora_weights": "pissa"},
    "olora": {"target_modules": ["v_proj"], "init_lora_weights": "olora"},
    "added token": {"target_modules": ["v_proj"]},
}


@pytest.fixture(scope="module")
def tokenizer():
    return load_pretrained(transformers.AutoTokenizer.from_pretrained, SMALL_MODEL)


@torch.inference_mode()
def logits(model):
    return model(TOKENS).logits


def train(kind, tokenizer):
    """Save a base and an adapter, and give the logits of each."""
    model = tiny_model("llama", tie_word_embeddings=True)
    model.save_pretrained("base")
    tokenizer.save_pretrained("base")
    before = logits(model)
    if kind == "added token":
        model.resize_token_embeddings(66, mean_resizing=False)
    adapted = get_peft_model(model, LoraConfig(**KINDS[kind]))
    for values in adapted.parameters():
        if values.requires_grad:
            values.data += 0.1 * torch.randn_like(values)
    adapted.save_pretrained("adapter", save_embedding_layers=kind == "added token" or "auto")
    return before, logits(adapted.eval())


@pytest.mark.parametrize("kind", KINDS)
def test_loading_and_merging_give_the_adapters_logits_and_weight_0_the_bases(kind, tokenizer):
    before, after = train(kind, tokenizer)
    assert (before - after[..., :64]).abs().max() > 0.01
    torch.testing.assert_close(logits(load_causal_model("base", "float32", Path("adapter"))), after)
    for weight, expected in ((1, after), (0, before)):
        Merge([Path("adapter")], "base", Path(f"at-{weight}")).write([weight])
        found = logits(load_causal_model(f"at-{weight}", "float32"))
        torch.testing.assert_close(found[..., : expected.shape[-1]], expected)


@pytest.mark.parametrize(
    ("kind", "named"),
    [
        ("saved head", "modules_to_save"),
        ("dora", "use_dora"),
        ("pissa", "init_lora_weights=pissa"),
        ("added token", "added tokens"),
    ],
)
def test_what_8_bit_layers_cannot_take_is_refused_by_name(kind, named, tokenizer):
    train(kind, tokenizer)
    with pytest.raises(InputError, match=named):
        load_causal_model("base", "int8", Path("adapter"))


def test_a_tied_head_is_adapted_in_8_bits(tokenizer):
    before, after = train("tied head", tokenizer)
    found = logits(load_causal_model("base", "int8", Path("adapter")))
    assert (found - after).norm() < (before - after).norm() / 5


def test_a_merge_keeps_the_adapters_chat_template(tokenizer):
    train("dora", tokenizer)
    tokenizer.save_pretrained("adapter")
    Path("adapter/chat_template.jinja").write_text("Ahoy {{ messages[0].content }}")
    Merge([Path("adapter")], "base", Path("merged")).write([])
    assert transformers.AutoTokenizer.from_pretrained("merged").chat_template.startswith("Ahoy")

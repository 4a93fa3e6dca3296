from pathlib import Path

import pytest
import torch
import transformers
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file

from solution.engine.backends.transformers.loader import load_causal_model
from solution.engine.hub import load_pretrained
from solution.errors import InputError
from solution.training.merge import Merge
from solution.training.scoring import OVERALL
from tests.engine.backends.tiny import tiny_model
from tests.support import SMALL_MODEL, shoptalk

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
LAYERS = ("model.layers.0.mlp.up_proj.weight", "model.layers.1.mlp.up_proj.weight")


@pytest.fixture(scope="module")
def tokenizer():
    return load_pretrained(transformers.AutoTokenizer.from_pretrained, SMALL_MODEL)


@pytest.fixture(autouse=True)
def base(tokenizer):
    tiny_model("llama").save_pretrained("base")
    tokenizer.save_pretrained("base")


def adapter(name, size=0.1, **config):
    """Saves one, and gives what PEFT's own merge adds to LAYERS."""
    model = transformers.AutoModelForCausalLM.from_pretrained("base", dtype="float32")
    adapted = get_peft_model(model, LoraConfig(target_modules=["up_proj"], **config))
    for values in adapted.parameters():
        if values.requires_grad:
            values.data = size * torch.randn_like(values)
    adapted.save_pretrained(name)
    return moved(adapted.merge_and_unload().state_dict())


def moved(weights):
    before = load_file("base/model.safetensors")
    return torch.stack([weights[name].float() - before[name] for name in LAYERS])


def test_adapters_of_any_rank_and_layers_are_averaged_or_given_a_weight_each():
    first, second = adapter("a", r=4, use_rslora=True), adapter("b", layers_to_transform=[1])
    Merge([Path("a"), Path("b")], None, Path("mean")).write([0.8])
    torch.testing.assert_close(moved(load_file("mean/model.safetensors")), (first + second) * 0.4)
    shoptalk("train", "merge", "a", "b", "--weight", 0.5, "--weight", 1, "--out", "each")
    torch.testing.assert_close(moved(load_file("each/model.safetensors")), first / 2 + second)


def test_adapters_that_cannot_be_added_up_are_refused():
    adapter("a")
    adapter("dora", use_dora=True)
    adapter("other")
    config = Path("other/adapter_config.json")
    config.write_text(config.read_text().replace('"base"', '"elsewhere"'))
    for names, weights, cause in (
        (["a", "dora"], [], "merge it alone"),
        (["a", "other"], [], "trained on base and elsewhere"),
        (["a"], [1, 1], "given 2 times"),
    ):
        with pytest.raises(InputError, match=cause):
            Merge(list(map(Path, names)), None, Path("out")).write(weights)
    assert not Path("out").exists()


def test_changes_far_smaller_than_a_step_of_bfloat16_are_kept_on_average():
    tiny_model("llama", initializer_range=0.2).bfloat16().save_pretrained("base")
    wanted = adapter("a", size=0.005)
    Merge([Path("a")], None, Path("out")).write([])
    merged = load_file("out/model.safetensors")
    assert merged[LAYERS[0]].dtype == torch.bfloat16
    assert (moved(merged) * wanted).sum() / wanted.square().sum() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("is_plain", [True, False])
def test_the_best_weight_is_kept_and_plain_adapters_are_scored_on_the_base(is_plain):
    whole, names, models = adapter("a", use_dora=not is_plain), [Path("a")], set()
    if is_plain:
        whole = (whole + adapter("b", r=2, layers_to_transform=[1])) / 2
        names.append(Path("b"))

    class BestAtSixTenths:
        def score_model(self, model, adapter=None):
            models.add(Path(model).name)
            found = moved(load_causal_model(model, "float32", adapter).state_dict())
            return {OVERALL: float((found - 0.6 * whole).abs().max() < 1e-5)}

    table = Merge(names, None, Path("best")).write_best([], BestAtSixTenths())
    assert table.title.endswith("at weight 0.6")
    torch.testing.assert_close(moved(load_file("best/model.safetensors")), 0.6 * whole)
    assert (models == {"base"}) == is_plain
    assert [path.name for path in Path().glob("best*")] == ["best"]

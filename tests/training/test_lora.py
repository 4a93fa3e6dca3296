import json
from pathlib import Path

import pytest
import torch
import transformers
from safetensors.torch import load_file

from solution.engine.hardware.gpus import GIB, Gpu
from solution.engine.hardware.planning import ModelShape
from solution.engine.hub import load_pretrained
from solution.errors import ShoptalkError
from solution.training.example_tokens import ExampleEncoder, Tokens
from solution.training.lora import callbacks, heap
from solution.training.lora.command import train_lora
from solution.training.lora.job import DeviceLayout
from solution.training.lora.launcher import lay_out
from solution.training.lora.packing import as_inputs, keeps_apart, loss_of, packs_of
from solution.training.lora.settings import LoraSettings
from solution.training.merge import Merge
from solution.training.scoring import OVERALL, warn_of_falls
from tests.engine.backends.test_int8 import own_threads  # noqa: F401
from tests.support import SMALL_MODEL, choice, predictions, refusal, shoptalk, write_lines
from tests.training.rows import rows_of

TINY = {"hidden_size": 64, "num_hidden_layers": 1, "initializer_range": 0.2}
T4S = [Gpu(str(n), "Tesla T4", 15 * GIB, 15 * GIB, 7.5, "550") for n in range(2)]


@pytest.fixture(scope="module")
def tokenizer():
    return load_pretrained(transformers.AutoTokenizer.from_pretrained, SMALL_MODEL)


@pytest.fixture
def base(tokenizer):
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer), intermediate_size=64, num_attention_heads=2, **TINY
    )
    model = transformers.LlamaForCausalLM(config).eval()
    model.save_pretrained("base")
    tokenizer.save_pretrained("base")
    write_lines("in.jsonl", [choice(f"Fruit {n}?") for n in range(40)])
    write_lines("test.jsonl", [choice(f"Fruit {n}?") for n in range(38, 42)])
    return model


def one_to_a_pack(examples, *_, **__):
    return [[example] for example in examples]


def manifest():
    return json.loads(Path("adapter/training.json").read_text())


def test_the_loss_is_on_the_answer_and_on_the_end_of_a_generated_one(tokenizer):
    explain = {"input_field": "Explain 'Mug'.", "output_field": "A cup."}
    long = explain | {"output_field": "A cup. " * 200}
    rows = rows_of(write_lines("in.jsonl", [choice(), explain, long]))
    *examples, too_long = (row.examples[-1] for row in rows)
    encoder = ExampleEncoder(tokenizer, 512)
    learnt = [list(encoder.encode(example).answer) for example in examples]
    assert tokenizer.batch_decode(learnt) == ["2", "A cup.<|im_end|>"]
    assert list(map(encoder.fits, [*examples, too_long])) == [True, True, False]


def test_a_pack_has_the_loss_of_its_examples_apart_and_a_recurrent_model_is_not_packed(base):
    examples = [Tokens(tuple(range(5, 5 + n)), (7,) * n) for n in (3, 1, 5, 9)]
    pack, rest = packs_of(examples, 18, 8)
    assert (len(pack), len(rest)) == (3, 1)
    assert loss_of(base, pack) == pytest.approx(sum(loss_of(base, [e]) for e in pack), abs=1e-4)
    recurrent = transformers.MambaForCausalLM(transformers.MambaConfig(vocab_size=32, **TINY))
    assert (keeps_apart(base, 18), keeps_apart(recurrent.eval(), 18)) == (True, False)
    base.config.sliding_window = 16
    assert not keeps_apart(base, 18)


def test_examples_with_the_same_few_shot_prefix_compute_it_once():
    examples = [Tokens((*[n % 2] * 100, 10 + n), (7,)) for n in range(8)]
    packs = packs_of(examples, 128, 8)
    assert [as_inputs(pack)["input_ids"].shape[1] for pack in packs] == [104, 104]


def test_a_cpu_fills_the_context_only_where_that_saves_a_long_prefix():
    def sizes(prefix):
        examples = [Tokens((*[1] * prefix, *[10 + n] * 100), (7,)) for n in range(8)]
        return [len(pack) for pack in packs_of(examples, 1024, 16, on_cpu=True)]

    assert (sizes(20), sizes(200)) == ([4, 4], [8])


def test_lora_resumes_learns_merges_and_serves(base):
    flags = {"model": "base", "batch_size": 2, "epochs": 4, "learning_rate": 0.01}
    with pytest.raises(ShoptalkError, match="--budget is spent"):
        train_lora([Path("in.jsonl")], Path("adapter"), LoraSettings(budget=1e-6, **flags))
    train_lora([Path("in.jsonl")], Path("adapter"), LoraSettings(**flags))
    results = manifest()["results"]
    assert results["resumed from"] == "checkpoint-1"
    assert results["validation loss after"] < results["validation loss before"] / 2
    assert "another rank" in refusal("train", "lora", "in.jsonl", "--rank", 4, "--out", "adapter")

    shoptalk("train", "merge", "adapter", "--weight", 0.5, "--out", "half")
    Merge([Path("adapter")], None, Path("whole")).write([])
    untuned, half, whole = (
        load_file(f"{name}/model.safetensors")["model.layers.0.mlp.up_proj.weight"]
        for name in ("base", "half", "whole")
    )
    assert not torch.equal(untuned, whole)
    torch.testing.assert_close(half, (untuned + whole) / 2)
    serving = ["--model", "base", "--adapter", "adapter", "--encoder", "none", "--limit", 1]
    shoptalk("shop", "in.jsonl", *serving, "--out", "out")
    assert predictions()[0]["signals"]["label"][2] > -0.05


@pytest.mark.parametrize(
    ("dtype", "best"),
    [("float32", torch.float32), ("int8", torch.float32), ("int8", torch.bfloat16)],
)
@pytest.mark.usefixtures("own_threads")
def test_a_training_on_narrow_weights_resumes_scores_and_saves_a_plain_adapter(
    base, monkeypatch, dtype, best
):
    monkeypatch.setattr("solution.training.lora.adapted_model.best_dtype", lambda _: best)
    base.bfloat16().save_pretrained("base")
    lean = DeviceLayout(dtype=dtype, checkpointed_layers=1, widens_by_layer=dtype == "float32")
    monkeypatch.setattr("solution.training.lora.command.lay_out", lambda *_: lean)
    flags = {"model": "base", "max_steps": 2, "encoder": "none", "score_on": Path("test.jsonl")}
    with pytest.raises(ShoptalkError, match="resumes from adapter/checkpoints/checkpoint-1, "):
        train_lora([Path("in.jsonl")], Path("adapter"), LoraSettings(budget=1e-6, **flags))
    Merge([Path("adapter/checkpoints/checkpoint-1")], None, Path("early")).write([])
    train_lora([Path("in.jsonl")], Path("adapter"), LoraSettings(score_steps=1, **flags))
    assert list(manifest()["scores"]) == ["0", "1", "2"]
    assert all(".lora_" in name for name in load_file("adapter/adapter_model.safetensors"))
    Merge([Path("adapter")], None, Path("merged")).write([])
    name = "model.layers.0.mlp.up_proj.weight"
    merged = load_file("merged/model.safetensors")[name]
    assert merged.dtype == torch.bfloat16
    assert not torch.equal(merged, base.state_dict()[name])


@pytest.mark.parametrize(("planned", "trims"), [(1, 4), (1 << 50, 0)])
@pytest.mark.usefixtures("own_threads")
def test_a_heap_that_outgrows_its_plan_is_trimmed_after_each_pack(
    base, monkeypatch, planned, trims
):
    trimmed = []
    monkeypatch.setattr("solution.training.lora.trainer.cpu_bytes", lambda *_: planned)
    monkeypatch.setattr(heap, "release_freed_memory", lambda: trimmed.append(True))
    monkeypatch.setattr("solution.training.lora.trainer.packs_of", one_to_a_pack)
    settings = LoraSettings(model="base", dtype="int8", max_steps=2, batch_size=2, encoder="none")
    train_lora([Path("in.jsonl")], Path("adapter"), settings)
    assert len(trimmed) == trims


def test_slow_updates_are_saved_before_save_steps_have_passed(base, monkeypatch):
    monkeypatch.setattr(callbacks, "_MOST_UNSAVED_SECONDS", 0)
    settings = LoraSettings(model="base", max_steps=4, encoder="none")

    def killed_at_the_third(_self, _arguments, state, *_, **__):
        if state.global_step == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(callbacks.ScoringCallback, "on_step_begin", killed_at_the_third)
        with pytest.raises(KeyboardInterrupt):
            train_lora([Path("in.jsonl")], Path("adapter"), settings)
    train_lora([Path("in.jsonl")], Path("adapter"), settings)
    assert manifest()["results"]["resumed from"] == "checkpoint-2"


def test_two_processes_share_a_training_and_its_scoring(base):
    Path("recipe.toml").write_text(
        '[[source]]\nfile = "in.jsonl"\n[training]\nmodel = "base"\nlearning-rate = 0.02\n'
        'batch-size = 4\nepochs = 3\nencoder = "none"\nscore-on = "test.jsonl"\n'
    )
    done = shoptalk("train", "lora", "recipe.toml", "--processes", 2, "--out", "adapter", cwd=".")
    stored = manifest()
    assert stored["left_out"] == {"a test file has it": 2}
    assert stored["results"]["updates"] == 3 * 36 // 4
    assert list(stored["scores"]) == ["0", "7", "14", "21", "27"]
    assert stored["scores"]["0"][OVERALL] < stored["scores"][str(stored["best"])][OVERALL] == 1
    assert done.stderr.count("more updates will take about") == 1
    assert "multiple-choice" in done.stdout
    assert Path("adapter/adapter_model.safetensors").exists()


def test_a_type_that_falls_is_named_though_the_mean_rises(caplog, monkeypatch):
    monkeypatch.setattr("solution.notices.log.propagate", True)
    warn_of_falls("update 9", {OVERALL: 0.6, "retrieval": 0.02}, {OVERALL: 0.5, "retrieval": 0.28})
    assert caplog.messages == ["update 9: retrieval has fallen from 0.280 to 0.020"]


@pytest.mark.parametrize(
    ("family", "width", "processes", "splits", "dtype"),
    [
        ("qwen2", 3584, 2, False, "float16"),
        ("gemma3_text", 640, 2, False, "float32"),
        ("qwen2", 8192, 1, True, "float16"),
    ],
)
def test_each_t4_gets_a_whole_model_that_fits_it(family, width, processes, splits, dtype):
    config = {"hidden_size": width, "num_hidden_layers": 28, "vocab_size": 152064}
    Path("config.json").write_text(json.dumps(config | {"model_type": family}))
    layout = lay_out(ModelShape.of("."), T4S, LoraSettings())
    assert (layout.processes, layout.splits_model, layout.dtype) == (processes, splits, dtype)

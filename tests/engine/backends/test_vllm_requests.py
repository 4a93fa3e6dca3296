"""Requests and adapters, against what vLLM's source does with them."""

import itertools
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import save_file

from solution.engine.backends.async_calls import BackgroundLoop
from solution.engine.backends.vllm import VllmEngine
from solution.engine.backends.vllm_adapter import lora_rank, refuse_unsupported
from solution.engine.backends.vllm_start import MOST_LABEL_IDS
from solution.engine.backends.vllm_warm_up import warm_up
from solution.engine.contract import (
    Capabilities,
    Deadline,
    EngineError,
    EngineLostError,
    EngineSpec,
    GenerateRequest,
    Prompt,
    Scoring,
)
from solution.errors import InputError

EMBEDDING = torch.linspace(-1, 1, 32).view(8, 4).bfloat16()


def ending_with(reason, monkeypatch, logprobs=(-0.5,)):
    logprobs = iter(logprobs)

    async def generate(*_, **__):
        part = SimpleNamespace(index=0, text="Bra", token_ids=[7], finish_reason=reason)
        part.cumulative_logprob = next(logprobs)
        yield SimpleNamespace(outputs=[part])

    vllm = SimpleNamespace(SamplingParams=dict, TokensPrompt=dict, StructuredOutputsParams=dict)
    monkeypatch.setitem(sys.modules, "vllm.sampling_params", vllm)
    engine = VllmEngine.__new__(VllmEngine)
    vars(engine).update(
        capabilities=Capabilities(Scoring.REREAD, 99),
        _vllm=vllm,
        _llm=SimpleNamespace(generate=generate, errored=False),
        _loop=BackgroundLoop(),
        _numbers=itertools.count(),
        _adapter=None,
        _silent_since=None,
        _prompts=SimpleNamespace(
            encode=lambda *_: SimpleNamespace(ids=(1,), shortened=False), end_tokens=list
        ),
    )
    request = GenerateRequest(Prompt(()), 8, grammar='root ::= "Brava"')
    return engine.generate([request], Deadline.after(60))[0].texts


def test_a_request_whose_grammar_failed_is_no_answer(monkeypatch):
    assert ending_with("length", monkeypatch) == ("Bra",)
    with pytest.raises(EngineError, match="ended a request in an error"):
        ending_with("error", monkeypatch)


@pytest.mark.parametrize(("probe", "kind"), [(-0.5, EngineError), (torch.nan, EngineLostError)])
def test_nan_logits_are_no_answer_and_cost_a_restart_only_if_they_spread(probe, kind, monkeypatch):
    with pytest.raises(EngineError, match="logits are NaN") as raised:
        ending_with("length", monkeypatch, [torch.nan, probe])
    assert raised.type is kind


def test_the_warm_up_compiles_the_kernels_for_every_number_of_labels():
    def kernels(labels):
        """Triton compiles for each constant, and for whether an integer is a multiple of 16."""
        is_aligned = (labels + 1) % 16 == 0
        fill, softmax = (labels - 1).bit_length(), labels.bit_length()
        return {("fill", fill, is_aligned), ("softmax", softmax, is_aligned)}

    warmed = set()
    engine = SimpleNamespace(generate=lambda *_: None, score=lambda *_: None)
    warm_up(engine, [1], lambda labels, _: warmed.update(kernels(labels)))
    assert [n for n in range(1, MOST_LABEL_IDS + 1) if kernels(n) - warmed] == []


def adapter(saved=None, **config):
    for folder in ("model", "adapter"):
        Path(folder).mkdir()
    Path("model/config.json").write_text("{}")
    save_file({"model.embed_tokens.weight": EMBEDDING.half()}, "model/model.safetensors")
    Path("adapter/adapter_config.json").write_text(json.dumps({"r": 8} | config))
    tensors = {"model.layers.0.mlp.up_proj.lora_A.weight": torch.zeros(8, 4)} | (saved or {})
    named = {f"base_model.model.{name}": values for name, values in tensors.items()}
    save_file(named, "adapter/adapter_model.safetensors")
    return Path("adapter")


@pytest.mark.parametrize(
    ("made", "named"),
    [
        ({"use_dora": True}, "use_dora"),
        ({"modules_to_save": ["lm_head"]}, "modules_to_save"),
        ({"init_lora_weights": "pissa"}, "init_lora_weights=pissa"),
        ({"rank_pattern": {"up_proj": 1024}}, "a rank of 1024"),
        ({"saved": {"lm_head.weight": EMBEDDING}}, "its own lm_head"),
        ({"saved": {"lm_head.base_layer.weight": EMBEDDING.flip(0)}}, "its own lm_head"),
        ({"saved": {"model.embed_tokens.base_layer.weight": EMBEDDING.repeat(2, 1)}}, "embed"),
    ],
)
def test_an_adapter_that_vllm_would_fail_on_or_skip_is_refused_before_loading(made, named):
    with pytest.raises(InputError, match=f"{named}.*train merge"):
        VllmEngine(EngineSpec("vllm", "model", adapter=adapter(**made)))


def test_unchanged_embeddings_and_a_layer_of_a_higher_rank_are_served():
    ends = ("model.embed_tokens", "lm_head")
    saved = {f"{end}.base_layer.weight": EMBEDDING.float() for end in ends}
    folder = adapter(saved, rank_pattern={"up_proj": 48}, init_lora_weights="gaussian")
    refuse_unsupported(folder, "model")
    assert lora_rank(folder) == 64

"""The step loop beside transformers' own forward pass and `generate`."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from solution.engine.backends.transformers.cpu_speedups import speed_up
from solution.engine.contract import Deadline, EngineError, EngineLostError
from tests.engine.backends.tiny import FOREVER, Loop, generating, tiny_model

# Large weights, so that attention matters to what these models give.
SHARP = {"initializer_range": 0.3}
FAMILIES = [
    ("llama", {}, True),
    ("qwen2", {}, True),
    ("gpt_neox", {}, True),
    ("mistral", {"sliding_window": 8}, True),
    ("gemma2", {"sliding_window": 8, "head_dim": 16, "attn_logit_softcapping": 2.0}, True),
    ("qwen3_moe", {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 8}, True),
    ("lfm2", {"layer_types": ["conv", "full_attention"]}, False),
    ("falcon_mamba", {}, False),
    ("bloom", {}, False),
]
PREFIX = tuple(range(30, 40))


@torch.inference_mode()
def plain_score(model, prompt, ending):
    logprobs = model(torch.tensor([prompt + ending]), use_cache=False).logits[0].log_softmax(-1)
    return sum(logprobs[len(prompt) - 1 + at, token].item() for at, token in enumerate(ending))


@torch.inference_mode()
def plain_tokens(model, prompt, count):
    tokens = list(prompt)
    for _ in range(count):
        tokens.append(int(model(torch.tensor([tokens]), use_cache=False).logits[0, -1].argmax()))
    return tokens


@pytest.mark.parametrize(("family", "config", "batches"), FAMILIES)
def test_a_batch_scores_and_generates_as_the_model_does_alone(family, config, batches):
    model = tiny_model(family, **SHARP, **config)
    prompts = [(*PREFIX, *range(1, 45)), (*PREFIX, 40, 41), (*PREFIX, 9), (*PREFIX, 8, 7, 6), (50,)]
    endings = [(5, 6, 7), (5, 6, 8), (9,), (4, 4)]
    scores = [[plain_score(model, prompt, ending) for ending in endings] for prompt in prompts]
    texts = [plain_tokens(model, prompt, 6) for prompt in prompts]
    loop = Loop(model, step_tokens=40)
    assert loop.runner.batches is batches
    assert loop.score(prompts, endings, 1) == [pytest.approx(row, abs=2e-3) for row in scores]
    generated = loop.run(*(generating(p, 6, shared=min(10, len(p) - 1)) for p in prompts))
    assert [sequence.tokens for sequence in generated] == texts
    assert len(loop.steps) <= 7 or not batches


def test_what_prompts_and_continuations_share_is_computed_once():
    loop = Loop(tiny_model("llama"), step_tokens=7)
    prompts, endings = [tuple(range(1, 21)), (*range(1, 16), 40, 41)], [(5, 6, 7), (5, 6, 8), (9,)]
    for tokens in (26, 6):  # the second time, only each prompt's last token and its tree
        loop.score(prompts, endings, shared=10)
        assert sum(loop.steps) == tokens


def test_a_follow_up_computes_only_its_new_tokens_and_a_shared_prefix_outlasts_other_prompts():
    loop = Loop(tiny_model("llama"))
    loop.runner.capacity = 24
    for prompt, shared, tokens in [
        ((*PREFIX, 1, 2, 3), 10, 13),
        ((*PREFIX, 1, 2, 3, 4, 5), 10, 2),
        *(((other,) * 8, 0, 8) for other in (50, 51, 52)),
        ((*PREFIX, 1, 2, 9), 10, 3),
    ]:
        loop.score([prompt], [(5,), (6,)], shared)
        assert sum(loop.steps) == tokens
        assert loop.runner.pool.used <= 24


def test_sequences_wait_for_room_in_the_kv_cache_and_give_it_back():
    model = tiny_model("llama", **SHARP)
    prompts = [(first, *range(1, 12)) for first in range(20, 32)]
    expected, loop = [plain_tokens(model, prompt, 4) for prompt in prompts], Loop(model)
    loop.runner.capacity, used = 48, []
    model.register_forward_hook(lambda *_: used.append(loop.runner.pool.used))
    assert [s.tokens for s in loop.run(*(generating(p, 4) for p in prompts))] == expected
    assert 24 < max(used) <= 48


@pytest.mark.parametrize("prepacked", [False, True])
def test_speculation_gives_the_same_tokens_in_fewer_steps(prepacked):
    model, prompt = tiny_model("llama"), (*range(3, 40), *range(3, 9))
    expected = plain_tokens(model, prompt, 120)
    if prepacked:
        speed_up(model)
    loop = Loop(model)
    assert loop.run(generating(prompt, 120))[0].tokens == expected
    assert len(loop.steps) < 100


def test_one_sequences_nan_reaches_neither_its_batch_nor_the_prefix_cache():
    model = tiny_model("llama", **SHARP)
    expected = plain_tokens(model, (*PREFIX, 1), 3)
    loop = Loop(model)
    model.get_input_embeddings().weight.data[63] = torch.nan
    sound = generating((*PREFIX, 1), 3, shared=10)
    for batch in (
        [generating((*PREFIX, 63), 3, shared=10)],
        [sound, generating((*PREFIX, 63, 2, 3), 3, shared=10)],
        [generating((63,), 3, temperature=1.0)],
    ):
        with pytest.raises(EngineError, match=r"logits are NaN.*overflow in float16"):
            loop.run(*batch)
    assert sound.tokens == expected


def test_a_call_returns_its_text_at_its_deadline_even_in_mid_step():
    model, may_go_on = tiny_model("llama"), threading.Event()
    loop = Loop(model)
    model.register_forward_hook(
        lambda *_: may_go_on.wait() and None if len(loop.steps) == 3 else None
    )
    heard = []
    slow = generating(PREFIX, 50, temperature=1.0, listener=lambda text: not heard.append(text))
    with ThreadPoolExecutor() as pool:
        pool.submit(loop.scheduler.run, [slow], Deadline.after(2)).result(60)
    assert (slow.generated, slow.finished.is_set()) == (2, False)
    may_go_on.set()
    loop.scheduler.run([generating(PREFIX, 2)], FOREVER)
    assert (slow.generated, len(heard)) == (3, 2)


def test_the_earliest_deadline_is_prefilled_first():
    loop, ended = Loop(tiny_model("llama"), step_tokens=8), []
    loop.run(
        *(
            generating(
                (n,) * 16, 2, listener=lambda _, n=n: ended.append(n), deadline=Deadline.after(n)
            )
            for n in (60, 20, 40)
        )
    )
    assert ended == [20, 40, 60]


def test_a_fault_in_the_forward_pass_loses_the_engine():
    model = tiny_model("llama")
    loop = Loop(model)
    model.register_forward_hook(lambda *_: bytearray(1 << 60))
    for _ in range(2):
        with pytest.raises(EngineLostError, match="MemoryError"):
            loop.run(generating(PREFIX, 2))

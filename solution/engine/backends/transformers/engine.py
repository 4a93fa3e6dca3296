"""Any causal model through transformers, on CPU, Apple or CUDA."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from transformers import AutoTokenizer, GenerationConfig

from solution.engine.backends.transformers.loading import load_causal_model, number_format
from solution.engine.backends.transformers.lookup_decoding import greedy_tokens
from solution.engine.backends.transformers.packing import batches_by_length
from solution.engine.backends.transformers.prefix_cache import Ids
from solution.engine.backends.transformers.reading import TorchReader
from solution.engine.backends.transformers.sampling import Nucleus, StopsAndDeadline
from solution.engine.contract import (
    Capabilities,
    Deadline,
    EngineSpec,
    GenerateRequest,
    Generation,
    Listener,
    Prompt,
    ScoreRequest,
    Scores,
    Scoring,
)
from solution.engine.hardware.planning import DEFAULT_CONTEXT
from solution.engine.hub import load_pretrained, quieten_libraries
from solution.engine.prompting.tokenising import PromptTokeniser, TokenisedPrompt, cut_at_stop

# The block mask grows with the square of a tree, so unrelated prompts go in separate ones.
_TREE_TOKENS = 1536
_BATCH_TOKENS = 2048


class TransformersEngine:
    def __init__(self, spec: EngineSpec) -> None:
        quieten_libraries()
        self._tokenizer: Any = load_pretrained(AutoTokenizer.from_pretrained, spec.model)
        self._model = load_causal_model(spec.model, spec.dtype, spec.adapter)
        config = self._model.config.get_text_config()
        trained_length = getattr(config, "max_position_embeddings", None) or DEFAULT_CONTEXT
        context_length = min(spec.context_length or DEFAULT_CONTEXT, trained_length)
        self._prompts = PromptTokeniser(self._tokenizer, context_length)
        self._model.generation_config = self._neutral_generation_config()
        with torch.inference_mode():
            self._reader = TorchReader(self._model)
        scoring = Scoring.PACKED if self._reader.packs_up_to else Scoring.REREAD
        self.capabilities = Capabilities(
            scoring, context_length, streams=True, about=number_format(self._model)
        )

    @torch.inference_mode()
    def score(self, requests: Sequence[ScoreRequest], deadline: Deadline) -> list[Scores]:
        encoded = [
            self._prompts.encode_with_continuations(r.prompt, r.continuations) for r in requests
        ]
        logprobs: dict[int, list[float]] = {}
        by_prefix: dict[Ids, list[list[int]]] = defaultdict(lambda: [[]])
        sizes = [len(p.ids) - p.shared + sum(map(len, endings)) for p, endings in encoded]
        for index, (prompt, endings) in enumerate(encoded):
            if len(prompt.ids) + max(map(len, endings), default=0) > self._reader.packs_up_to:
                logprobs[index] = self._reader.score_padded(prompt.ids, endings, deadline)
                continue
            trees = by_prefix[prompt.ids[: prompt.shared]]
            if sum(sizes[other] for other in trees[-1]) > _TREE_TOKENS:
                trees.append([])
            trees[-1].append(index)
        for prefix, trees in by_prefix.items():
            for tree in trees:
                branches = [(encoded[index][0].ids, encoded[index][1]) for index in tree]
                scored = self._reader.score_packed(len(prefix), branches, deadline)
                logprobs.update(zip(tree, scored, strict=True))
        return [
            Scores(tuple(logprobs[index]), tuple(map(len, endings)), prompt.shortened)
            for index, (prompt, endings) in enumerate(encoded)
        ]

    @torch.inference_mode()
    def generate(self, requests: Sequence[GenerateRequest], deadline: Deadline) -> list[Generation]:
        prompts = [self._prompts.encode(request.prompt, request.max_tokens) for request in requests]
        alike: dict[object, list[int]] = defaultdict(list)
        for index, request in enumerate(requests):
            # A sampled request goes alone, so that its seed fixes its texts.
            alike[index if request.temperature else replace(request, prompt=Prompt(()))].append(
                index
            )
        generations: dict[int, Generation] = {}
        for indices in alike.values():
            for batch in batches_by_length([len(prompts[i].ids) for i in indices], _BATCH_TOKENS):
                members = [indices[at] for at in batch]
                written = self._write(requests[members[0]], [prompts[i] for i in members], deadline)
                generations.update(zip(members, written, strict=True))
        return [generations[index] for index in range(len(requests))]

    @torch.inference_mode()
    def stream(
        self, request: GenerateRequest, deadline: Deadline, listener: Listener
    ) -> Generation:
        prompt = self._prompts.encode(request.prompt, request.max_tokens)
        return self._write(request, [prompt], deadline, listener)[0]

    def _write(
        self,
        request: GenerateRequest,
        prompts: list[TokenisedPrompt],
        deadline: Deadline,
        listener: Listener = lambda _: True,
    ) -> list[Generation]:
        if deadline.passed:
            return [Generation(("",) * request.count, p.shortened, timed_out=True) for p in prompts]
        copies = request.count if request.temperature else 1
        rows = [prompt.ids for prompt in prompts for _ in range(copies)]
        width = len(rows[-1])
        new_tokens = min(request.max_tokens, self.capabilities.context_length - width)
        options: dict[str, Any] = {"max_new_tokens": new_tokens}
        if request.temperature:
            torch.manual_seed(request.seed)
            options.update(do_sample=True, top_k=0, logits_processor=[Nucleus(request)])
        if len(prompts) == 1 and width > 1 and width + new_tokens <= self._reader.packs_up_to:
            cache = self._reader.cache_of(rows[0][:-1], prompts[0].shared, deadline)
            if not request.temperature:
                capped = replace(request, max_tokens=new_tokens)
                return [self._write_greedily(capped, prompts[0], cache, deadline, listener)]
            cache.batch_repeat_interleave(copies)
            options[self._reader.cache_argument] = cache
        pad, device = self._model.generation_config.pad_token_id, self._model.device
        stopping = StopsAndDeadline(self._tokenizer, width, request.stop, deadline, listener)
        output = self._model.generate(
            torch.tensor([(pad,) * (width - len(row)) + row for row in rows], device=device),
            attention_mask=torch.tensor(
                [[0] * (width - len(row)) + [1] * len(row) for row in rows], device=device
            ),
            stopping_criteria=[stopping],
            **options,
        )
        texts = [cut_at_stop(text, request.stop) for text in stopping.decode(output)]
        return [
            Generation(
                tuple(texts[at * copies : (at + 1) * copies]) * (request.count // copies),
                prompt.shortened,
                stopping.timed_out,
            )
            for at, prompt in enumerate(prompts)
        ]

    def _write_greedily(
        self,
        request: GenerateRequest,
        prompt: TokenisedPrompt,
        cache: Any,
        deadline: Deadline,
        listener: Listener,
    ) -> Generation:
        most = request.max_tokens
        ends = self._model.generation_config.eos_token_id or ()
        written: list[int] = []
        text, timed_out = "", False
        for token in greedy_tokens(self._reader, cache, prompt.ids, most):
            if token in ends:
                break
            written.append(token)
            text = self._tokenizer.decode(written, skip_special_tokens=True)
            if len(written) == most or any(stop in text for stop in request.stop):
                break
            if (timed_out := deadline.passed) or not listener(text):
                break
        texts = (cut_at_stop(text, request.stop),) * request.count
        return Generation(texts, prompt.shortened, timed_out)

    def _neutral_generation_config(self) -> GenerationConfig:
        """Publishers' sampling defaults would make this back end write unlike the others."""
        published = self._model.generation_config.eos_token_id
        candidates = [
            self._tokenizer.eos_token_id,
            *(published if isinstance(published, list) else [published]),
        ]
        ends = [token for token in candidates if token is not None]
        return GenerationConfig(eos_token_id=ends or None, pad_token_id=ends[0] if ends else 0)

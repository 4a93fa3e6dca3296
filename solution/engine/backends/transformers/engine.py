"""Any causal model through transformers, on CPU, Apple or CUDA."""

import os
from collections import abc
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from transformers import AutoTokenizer

from solution.engine.backends.transformers.constraints import GrammarCompiler
from solution.engine.backends.transformers.generation import GeneratedSequence, Vocabulary
from solution.engine.backends.transformers.loader import load_causal_model, number_format
from solution.engine.backends.transformers.peak_log import PEAK_LOG_VARIABLE, PeakLog
from solution.engine.backends.transformers.runners import runner_for
from solution.engine.backends.transformers.scheduler import MOST_SEQUENCES, Scheduler
from solution.engine.backends.transformers.scoring import ScoredSequence, trees_of
from solution.engine.backends.transformers.sequence import Sequence
from solution.engine.contract import (
    Capabilities,
    Deadline,
    EngineSpec,
    EngineTimeoutError,
    GenerateRequest,
    Generation,
    Listener,
    ScoreRequest,
    Scores,
    Scoring,
    Usage,
)
from solution.engine.grammar import grammar_of
from solution.engine.hardware.planning import DEFAULT_CONTEXT
from solution.engine.hub import load_pretrained, quieten_libraries, tokenizer_source
from solution.engine.prompting.tokenising import PromptTokeniser, TokenisedPrompt, cut_at_stop
from solution.notices import say_once


class TransformersEngine:
    def __init__(self, spec: EngineSpec, loaded: Any = None) -> None:
        """`loaded` is a model in memory, whose attention this replaces."""
        quieten_libraries()
        tokenizer: Any = load_pretrained(
            AutoTokenizer.from_pretrained, tokenizer_source(spec.model, spec.adapter)
        )
        model = loaded or load_causal_model(spec.model, spec.dtype, spec.adapter)
        config, about = model.config.get_text_config(), number_format(model)
        trained_length = getattr(config, "max_position_embeddings", None) or DEFAULT_CONTEXT
        context_length = min(spec.context_length or DEFAULT_CONTEXT, trained_length)
        self._prompts = PromptTokeniser(tokenizer, context_length)
        ends = list(dict.fromkeys([*self._prompts.end_tokens(), *_published_ends(model)]))
        self._vocabulary = Vocabulary(partial(tokenizer.decode, skip_special_tokens=True), ends)
        self._grammars = _grammar_compiler(tokenizer, ends)
        # Under QLoRA the model's dtype is float32, and its quantised layers compute in 16 bits.
        is_exact = about["dtype"] == "float32" and "quantisation" not in about
        with torch.inference_mode():
            runner = runner_for(model, tolerance=1e-3 if is_exact else 0.6)
        self._batches = runner.batches
        self._scheduler = Scheduler(runner)
        self._scheduler.measure_pace()
        if peak_log := os.environ.get(PEAK_LOG_VARIABLE):  # after the probes, which are no prompts
            PeakLog(Path(peak_log)).watch(model)
        self.capabilities = Capabilities(
            Scoring.PACKED if self._batches else Scoring.REREAD,
            context_length,
            concurrency=MOST_SEQUENCES if self._batches else 1,
            constrains=self._grammars is not None,
            streams=True,
            about=about,
            takes_grammars=self._grammars is not None,
            pace=self._scheduler.pace if self._batches else None,
        )

    def close(self) -> None:
        self._scheduler.stop()

    def score(self, requests: abc.Sequence[ScoreRequest], deadline: Deadline) -> list[Scores]:
        encoded = [
            self._prompts.encode_with_continuations(r.prompt, r.continuations) for r in requests
        ]
        groups = [
            [
                ScoredSequence(prompt.ids, prompt.shared, tree, deadline)
                for tree in trees_of(endings, may_branch=self._batches)
            ]
            for prompt, endings in encoded
        ]
        self._scheduler.run(list(chain(*groups)), deadline)
        if not all(sequence.finished.is_set() for sequence in chain(*groups)):
            raise EngineTimeoutError("the prompt could not be read by the deadline")
        results = []
        for (prompt, endings), trees in zip(encoded, groups, strict=True):
            logprobs = {ids: value for tree in trees for ids, value in tree.logprobs().items()}
            values, counts = tuple(logprobs[ids] for ids in endings), tuple(map(len, endings))
            results.append(Scores(values, counts, prompt.shortened, self._usage(prompt, trees, 0)))
        return results

    def generate(
        self, requests: abc.Sequence[GenerateRequest], deadline: Deadline
    ) -> list[Generation]:
        return self._generate(requests, deadline, None)

    def stream(
        self, request: GenerateRequest, deadline: Deadline, listener: Listener
    ) -> Generation:
        return self._generate([request], deadline, listener)[0]

    def _generate(
        self, requests: abc.Sequence[GenerateRequest], deadline: Deadline, listener: Listener | None
    ) -> list[Generation]:
        prompts = [self._prompts.encode(request.prompt, request.max_tokens) for request in requests]
        groups = [
            self._copies(request, prompt, deadline, listener)
            for request, prompt in zip(requests, prompts, strict=True)
        ]
        self._scheduler.run(list(chain(*groups)), deadline)
        results = []
        for request, prompt, copies in zip(requests, prompts, groups, strict=True):
            timed_out = not all(copy.finished.is_set() for copy in copies)
            texts = tuple(cut_at_stop(copy.text, request.stop) for copy in copies)
            usage = self._usage(prompt, copies, sum(copy.generated for copy in copies))
            repeated = texts * (request.count // len(copies))
            results.append(Generation(repeated, prompt.shortened, timed_out, usage))
        return results

    def _copies(
        self,
        request: GenerateRequest,
        prompt: TokenisedPrompt,
        deadline: Deadline,
        listener: Listener | None,
    ) -> list[GeneratedSequence]:
        room = self.capabilities.context_length - len(prompt.ids)
        capped = replace(request, max_tokens=min(request.max_tokens, room))
        grammar = grammar_of(request)
        constraint = self._grammars.compile(grammar) if grammar and self._grammars else None
        return [
            GeneratedSequence(
                prompt.ids,
                prompt.shared,
                capped,
                deadline,
                self._vocabulary,
                copy=copy,
                constraint=constraint and constraint.copy(),
                listener=listener,
            )
            for copy in range(request.count if request.temperature else 1)
        ]

    def _usage(
        self, prompt: TokenisedPrompt, sequences: abc.Sequence[Sequence], generated: int
    ) -> Usage:
        computed = sum(sequence.computed_tokens for sequence in sequences)
        steps = max((sequence.steps for sequence in sequences), default=0)
        return Usage(len(prompt.ids), generated, computed, steps, self._scheduler.pace)


def _published_ends(model: Any) -> list[int]:
    ends = model.generation_config.eos_token_id
    return ends if isinstance(ends, list) else [] if ends is None else [ends]


def _grammar_compiler(tokenizer: Any, ends: list[int]) -> GrammarCompiler | None:
    try:
        return GrammarCompiler(tokenizer, ends)
    except ValueError as error:
        say_once(f"this tokenizer cannot be constrained, so outputs are checked instead: {error}")
        return None

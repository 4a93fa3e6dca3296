"""Models of a few thousand random weights, and their step loop."""

import torch
import transformers

from solution.engine.backends.transformers.generation import GeneratedSequence, Vocabulary
from solution.engine.backends.transformers.runners import runner_for
from solution.engine.backends.transformers.scheduler import Scheduler
from solution.engine.backends.transformers.scoring import ScoredSequence, trees_of
from solution.engine.contract import Deadline, GenerateRequest, Prompt

TINY = {
    "vocab_size": 64,
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "pad_token_id": 0,
}
FOREVER = Deadline.after(1e6)


def tiny_model(family, seed=0, **config):
    torch.manual_seed(seed)
    return transformers.AutoModelForCausalLM.from_config(
        transformers.AutoConfig.for_model(family, **TINY | config)
    ).eval()


def generating(prompt, tokens, shared=0, listener=None, deadline=FOREVER, **options):
    request = GenerateRequest(Prompt(()), tokens, **options)
    vocabulary = Vocabulary(lambda ids: " ".join(map(str, ids)), ())
    return GeneratedSequence(prompt, shared, request, deadline, vocabulary, listener=listener)


class Loop:
    """A scheduler, and the number of tokens in each of its steps."""

    def __init__(self, model, step_tokens=None, tolerance=1e-3):
        with torch.inference_mode():
            self.runner = runner_for(model, tolerance)
        if step_tokens and self.runner.batches:
            self.runner.step_tokens = step_tokens
        self.scheduler, self.steps = Scheduler(self.runner), []
        model.get_input_embeddings().register_forward_hook(
            lambda _, inputs, __: self.steps.append(inputs[0].numel())
        )

    def run(self, *sequences):
        self.steps.clear()
        self.scheduler.run(sequences, FOREVER)
        return sequences

    def score(self, prompts, endings, shared=0):
        trees = trees_of(endings, may_branch=self.runner.batches)
        groups = [[ScoredSequence(ids, shared, t, FOREVER) for t in trees] for ids in prompts]
        self.run(*(sequence for group in groups for sequence in group))
        found = [{k: v for s in group for k, v in s.logprobs().items()} for group in groups]
        return [[logprobs[ids] for ids in endings] for logprobs in found]

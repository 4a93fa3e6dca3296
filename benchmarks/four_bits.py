"""Memory and speed on a CPU of a GPTQ checkpoint in Qwen2.5-7B's shape, with random weights.

python -m benchmarks.four_bits FOLDER      # writes 5.6 GB there, once
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch
from accelerate import init_empty_weights
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM, Qwen2Config

from solution.cli.terminal import show_table
from solution.engine.backends.transformers.generating import GeneratedSequence, Vocabulary
from solution.engine.backends.transformers.loading import load_causal_model
from solution.engine.backends.transformers.runners import runner_for
from solution.engine.backends.transformers.scheduler import Scheduler
from solution.engine.contract import Deadline, GenerateRequest, Prompt
from solution.runs.scorecard import Table

GROUP = 128
CONFIG = {
    "vocab_size": 152064,
    "hidden_size": 3584,
    "intermediate_size": 18944,
    "num_hidden_layers": 28,
    "num_attention_heads": 28,
    "num_key_value_heads": 4,
    "quantization_config": {"quant_method": "gptq", "bits": 4, "group_size": GROUP, "sym": True},
}


def write_checkpoint(folder: Path) -> None:
    config, tensors = Qwen2Config(**CONFIG), {}
    with init_empty_weights():
        model = AutoModelForCausalLM.from_config(config)
    for name, values in model.named_parameters():
        if name.endswith("_proj.weight"):
            layer, (outputs, inputs) = name.removesuffix("weight"), values.shape
            words = torch.randint(-(2**31), 2**31, (inputs // 8, outputs), dtype=torch.int32)
            tensors[f"{layer}qweight"] = words
            tensors[f"{layer}scales"] = torch.full((inputs // GROUP, outputs), 1e-3).half()
            tensors[f"{layer}qzeros"] = torch.full_like(
                words[:: GROUP // 8, ::8], 0x77777777
            ).contiguous()
        else:
            mean = float("norm" in name)
            tensors[name] = torch.empty(values.shape, dtype=torch.float16).normal_(mean, 0.02)
    config.save_pretrained(folder)
    save_file(tensors, folder / "model.safetensors")


def tokens_a_second(scheduler: Scheduler, sequences: int, prompt: int, generated: int) -> float:
    forever, vocabulary = Deadline.after(3600), Vocabulary(str, ())
    request = GenerateRequest(Prompt(()), generated, temperature=1.0)  # so that none is speculated
    prompts = torch.randint(1000, (sequences, prompt)).tolist()
    batch = [GeneratedSequence(tuple(ids), 0, request, forever, vocabulary) for ids in prompts]
    started = time.monotonic()
    scheduler.run(batch, forever)
    return sum(sequence.computed_tokens for sequence in batch) / (time.monotonic() - started)


def main() -> None:
    folder = Path(sys.argv[1])
    if not (folder / "model.safetensors").exists():
        with ProcessPoolExecutor(1) as apart:
            apart.submit(write_checkpoint, folder).result()
    started = time.monotonic()
    model = load_causal_model(str(folder))
    with torch.inference_mode():
        scheduler = Scheduler(runner_for(model, tolerance=0.6))
    rows = [("loading, s", time.monotonic() - started)]
    rows += [("prefill, tokens/s", tokens_a_second(scheduler, 1, 512, 1))]
    rows += [(f"decoding {n}, tokens/s", tokens_a_second(scheduler, n, 1, 12)) for n in (1, 8, 32)]
    rows += [("peak memory, GiB", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20)]
    show_table(Table("Qwen2.5-7B's shape in 4 bits", ("figure", "value"), rows))


if __name__ == "__main__":
    main()

"""Shoptalk beside direct prompting in a plain loop: score, speed, start-up and memory.

    python -m benchmarks.speed FILE [--baseline transformers|vllm] [--model M]

The baseline sends the prompts of `--protocol direct` to the library itself, unquantised unless the
checkpoint is: to transformers in batches of 8 by length, or to vLLM all at once. Each side runs
alone, in a process of its own.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import solution
from solution.cli.terminal import show_table
from solution.engine.hardware.gpus import GIB, find_gpus
from solution.engine.hardware.planning import ModelShape, plan_for
from solution.engine.launch import engine_spec
from solution.engine.prompting.tokenising import PromptTokeniser
from solution.files.records import read_records
from solution.runs.scorecard import Table
from solution.settings import Settings
from solution.shop.baselines import DIRECT_TOKENS
from solution.shop.evaluation.files import read_shop
from solution.shop.prompts import ShopPrompts
from solution.shop.question import Kind, Question
from solution.shop.routing.router import route
from solution.templates import Templates

Ids = list[int]
# Prompts, and the tokens that may answer each one if they are choices. Gives the tokens written.
Generate = Callable[[list[Ids], list[Ids] | None], list[Ids]]
BATCH = 8
CONTEXT = 4096


def plain_transformers(name: str) -> Generate:
    import torch
    from transformers import AutoModelForCausalLM

    from solution.engine.backends.transformers.loader import best_device, best_dtype

    model = AutoModelForCausalLM.from_pretrained(
        name, dtype=best_dtype(best_device()), device_map=best_device()
    )

    def one_batch(prompts: list[Ids], allowed: list[Ids] | None) -> list[Ids]:
        width, end = max(map(len, prompts)), np.ravel(model.generation_config.eos_token_id)[0]
        written = model.generate(
            torch.tensor([[0] * (width - len(ids)) + ids for ids in prompts], device=model.device),
            attention_mask=torch.tensor(
                [[0] * (width - len(ids)) + [1] * len(ids) for ids in prompts], device=model.device
            ),
            max_new_tokens=1 if allowed else DIRECT_TOKENS,
            prefix_allowed_tokens_fn=allowed and (lambda row, _: allowed[row]),
            pad_token_id=int(end),
            do_sample=False,
            use_cache=True,
        )
        return list(written[:, width:].tolist())

    return lambda prompts, allowed: [
        ids
        for at in range(0, len(prompts), BATCH)
        for ids in one_batch(prompts[at : at + BATCH], allowed and allowed[at : at + BATCH])
    ]


def plain_vllm(name: str) -> Generate:
    os.environ.update(VLLM_NO_USAGE_STATS="1", VLLM_HOST_IP="127.0.0.1")
    from vllm import LLM, SamplingParams, TokensPrompt

    gpus, shape = find_gpus(), ModelShape.of(name)
    plan = plan_for(engine_spec(Settings(backend="vllm", model=name)), shape, gpus)
    ways = max(n for n in range(1, max(1, len(gpus)) + 1) if not shape.split_fault(n))
    llm = LLM(
        name,
        dtype=plan.dtype,
        max_model_len=plan.context_length,
        tensor_parallel_size=ways,
        enforce_eager=True,
    )

    def generate(prompts: list[Ids], allowed: list[Ids] | None) -> list[Ids]:
        sampling = (
            [SamplingParams(temperature=0, max_tokens=1, allowed_token_ids=ids) for ids in allowed]
            if allowed
            else SamplingParams(temperature=0, max_tokens=DIRECT_TOKENS)
        )
        results = llm.generate([TokensPrompt(prompt_token_ids=ids) for ids in prompts], sampling)
        return [list(result.outputs[0].token_ids) for result in results]

    return generate


def direct_answers(questions: list[Question], model: str, generate: Generate) -> dict[int, str]:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(model)
    tokeniser, prompts = PromptTokeniser(tokenizer, CONTEXT), ShopPrompts(Templates())
    answers: dict[int, str] = {}
    for is_choice in (True, False):
        encoded = {
            number: tokeniser.encode_with_continuations(
                prompts.direct(question), [o.shown_label for o in question.options if is_choice]
            )
            for number, question in enumerate(questions)
            if (question.kind is Kind.CHOICE) is is_choice
        }
        order = sorted(encoded, key=lambda number: len(encoded[number][0].ids))
        allowed = [[ids[0] for ids in encoded[number][1]] for number in order]
        written = generate([list(encoded[n][0].ids) for n in order], allowed if is_choice else None)
        texts = (tokenizer.decode(ids, skip_special_tokens=True) for ids in written)
        answers.update(zip(order, texts, strict=True))
    return answers


def run_baseline(backend: str, model: str, file: Path, out: Path) -> None:
    questions = [route(row.input_field, row.is_multiple_choice) for row in read_shop(file)]
    started = time.monotonic()
    generate = (plain_vllm if backend == "vllm" else plain_transformers)(model)
    loaded = time.monotonic()
    answers = direct_answers(questions, model, generate)
    lines = [json.dumps({"id": number, "output": text}) for number, text in answers.items()]
    seconds = {"load": loaded - started, "answer": time.monotonic() - loaded}
    out.mkdir()
    (out / "answers.jsonl").write_text("\n".join(lines))
    summary = solution.score("shop", file, out / "answers.jsonl", out=out / "scored").summary
    (out / "summary.json").write_text(json.dumps(summary | {"seconds": seconds}))


def peak_memory(command: list[Any]) -> float:
    """Run a command, and give the most GiB that it and its children held at once."""
    process = psutil.Popen([sys.executable, *map(str, command)], stdout=sys.stderr)
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(
                peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)])
            )
        time.sleep(0.5)
    if process.returncode:
        sys.exit(f"{command} failed")
    return peak / GIB


def same_picks(file: Path, ours: Path, plain: Path) -> str:
    """The model's own label, before evidence, beside the baseline's pick for the same prompt."""
    samples = read_shop(file)
    theirs = {line.value["id"]: line.value["output"] for line in read_records(plain)}
    same = []
    for row in (line.value for line in read_records(ours)):
        if row.get("method", "").startswith("label"):
            question = route(samples[row["id"]].input_field, True)
            picked = question.options[int(np.argmax(row["signals"]["label"]))]
            same.append(picked.shown_label == theirs[row["id"]].strip())
    return f"The two sides' models pick alike on {sum(same)} of {len(same)} choices."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--baseline", choices=["transformers", "vllm"], default="transformers")
    parser.add_argument("--model")
    parser.add_argument("--deadline", type=float, default=Settings().deadline)
    parser.add_argument("--out", type=Path, help="A new folder that keeps both sides' answers.")
    parser.add_argument("--baseline-into", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    backend, file = arguments.baseline, arguments.file
    model = engine_spec(Settings(backend=backend, model=arguments.model)).model
    if arguments.baseline_into:
        run_baseline(backend, model, file, arguments.baseline_into)
        return
    ours = [
        Path(__file__).parents[1] / "run.py",
        "shop",
        file,
        "--backend",
        backend,
        "--model",
        model,
        "--deadline",
        arguments.deadline,
        "--out",
    ]
    plain = [
        "-m",
        "benchmarks.speed",
        file,
        "--baseline",
        backend,
        "--model",
        model,
        "--baseline-into",
    ]
    rows = []
    with tempfile.TemporaryDirectory() as temporary:
        scratch = arguments.out or temporary
        for name, command in (("Shoptalk", ours), (f"plain {backend}", plain)):
            memory = peak_memory([*command, Path(scratch, name)])
            summary = json.loads(Path(scratch, name, "summary.json").read_bytes())
            seconds = summary["seconds"]
            rows.append(
                (
                    name,
                    summary["score"],
                    seconds["answer"],
                    summary["samples"] / seconds["answer"],
                    seconds["load"],
                    memory,
                    summary["status"]["timeout"],
                )
            )
        ours_and_plain = "Shoptalk/predictions.jsonl", f"plain {backend}/answers.jsonl"
        print(same_picks(file, *(Path(scratch, name) for name in ours_and_plain)))
    show_table(
        Table(
            model,
            (
                "",
                "score",
                "answering, s",
                "samples a second",
                "start-up, s",
                "peak RAM, GiB",
                "late",
            ),
            rows,
        )
    )


if __name__ == "__main__":
    main()

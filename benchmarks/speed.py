"""Shoptalk beside a plain zero-shot loop with the same model: score, speed, start-up and memory.

    python -m benchmarks.speed FILE [--baseline transformers|vllm] [--model M]

The baseline uses the chat template, 1 new token for a choice and 100 otherwise, and batches of 8
(vLLM gets all prompts at once). Each side runs alone, in a process of its own.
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

import psutil

import solution
from solution.cli.terminal import show_table
from solution.engine.hardware.cards import GIB, find_cards
from solution.engine.hardware.planning import ModelShape, plan_for
from solution.engine.launch import engine_spec
from solution.runs.scorecard import Table
from solution.settings import Settings
from solution.shop.evaluation.files import read_shop

Chats = list[list[dict[str, str]]]
Generate = Callable[[Chats, int], list[str]]
BATCH = 8


def plain_transformers(name: str) -> Generate:
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from solution.engine.backends.transformers.loading import best_device, best_dtype

    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    model = AutoModelForCausalLM.from_pretrained(
        name, dtype=best_dtype(best_device()), device_map=best_device()
    )

    def generate(chats: Chats, tokens: int) -> list[str]:
        texts = []
        for start in range(0, len(chats), BATCH):
            inputs = tokenizer.apply_chat_template(
                chats[start : start + BATCH],
                add_generation_prompt=True,
                padding=True,
                return_tensors="pt",
            ).to(model.device)
            written = model.generate(**inputs, max_new_tokens=tokens, do_sample=False)
            texts += tokenizer.batch_decode(
                written[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True
            )
        return texts

    return generate


def plain_vllm(name: str) -> Generate:
    os.environ.update(VLLM_NO_USAGE_STATS="1", VLLM_HOST_IP="127.0.0.1")
    from vllm import LLM, SamplingParams

    cards, shape = find_cards(), ModelShape.of(name)
    plan = plan_for(engine_spec(Settings(backend="vllm", model=name)), shape, cards)
    ways = max(n for n in range(1, max(1, len(cards)) + 1) if not shape.split_fault(n))
    llm = LLM(
        name,
        dtype=plan.dtype,
        max_model_len=plan.context_length,
        tensor_parallel_size=ways,
        enforce_eager=True,
    )
    return lambda chats, tokens: [
        result.outputs[0].text
        for result in llm.chat(chats, SamplingParams(temperature=0, max_tokens=tokens))
    ]


def run_baseline(backend: str, model: str, file: Path, out: Path) -> None:
    samples = read_shop(file)
    started = time.monotonic()
    generate = (plain_vllm if backend == "vllm" else plain_transformers)(model)
    loaded = time.monotonic()
    lines = []
    for is_choice, tokens in ((True, 1), (False, 100)):
        ids = [
            number
            for number, sample in enumerate(samples)
            if bool(sample.is_multiple_choice) is is_choice
        ]
        texts = (
            generate([[{"role": "user", "content": samples[n].input_field}] for n in ids], tokens)
            if ids
            else []
        )
        lines += [
            json.dumps({"id": number, "output": text})
            for number, text in zip(ids, texts, strict=True)
        ]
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--baseline", choices=["transformers", "vllm"], default="transformers")
    parser.add_argument("--model")
    parser.add_argument("--baseline-into", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    backend, file = arguments.baseline, arguments.file
    model = engine_spec(Settings(backend=backend, model=arguments.model)).model
    if arguments.baseline_into:
        run_baseline(backend, model, file, arguments.baseline_into)
        return
    ours = [
        "-c",
        "from solution.cli import main; main()",
        "shop",
        file,
        "--backend",
        backend,
        "--model",
        model,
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
    with tempfile.TemporaryDirectory() as scratch:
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
                )
            )
    show_table(
        Table(
            model,
            ("", "score", "answering, s", "samples a second", "start-up, s", "peak RAM, GiB"),
            rows,
        )
    )


if __name__ == "__main__":
    main()

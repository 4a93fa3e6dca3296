"""Data parallelism: a process for each GPU, each with a whole copy of the model."""

import contextlib
import logging
import os
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from solution.engine.hardware.driver import prepare_cuda
from solution.engine.hardware.gpus import Gpu
from solution.engine.hardware.planning import ModelShape, gpu_dtype
from solution.errors import InputError, ShoptalkError
from solution.notices import log
from solution.training.capacity import available_memory, require, require_memory
from solution.training.lora.job import DeviceLayout, Job
from solution.training.lora.memory import cpu_bytes
from solution.training.lora.settings import LoraSettings

# The rest of a GPU is for activations, logits and the optimiser.
_WEIGHTS_SHARE = 0.7
_MEMORY_SHARE = 0.9  # of a CPU's, beyond which it recomputes activations
_LONGEST_WAIT = timedelta(hours=3)  # for the slowest process to finish scoring
_FIRST_WAIT = timedelta(minutes=5)


def lay_out(shape: ModelShape, gpus: Sequence[Gpu], settings: LoraSettings) -> DeviceLayout:
    """Refuses a training that would run out of memory."""
    if not gpus:
        return _on_the_cpu(shape, settings)
    processes = settings.processes
    if processes and processes > len(gpus):
        raise InputError(f"--processes {processes}: there are {len(gpus)} GPUs; ask for fewer")
    if settings.dtype == "int8":
        raise InputError("--dtype int8 is for CPUs, and GPUs train in 4 bits; leave --dtype out")
    ids, dtype = tuple(gpu.id for gpu in gpus), settings.dtype or gpu_dtype(shape, gpus)
    adapted = settings.adapted_layers(shape.layers)
    # PEFT keeps the embeddings, which are not quantised, in float32.
    weights = replace(shape, quantisation={"bits": 4}).weight_bytes("float32")
    free = [gpu.free_memory for gpu in gpus]
    needed = weights + (1 - _WEIGHTS_SHARE) * min(gpu.memory for gpu in gpus)
    require("training", needed, sum(free), "GPU memory", "give a smaller --model")
    if weights > _WEIGHTS_SHARE * min(free):
        return DeviceLayout(1, ids, dtype, adapted)
    return DeviceLayout(processes or len(gpus), ids[:processes], dtype, adapted)


def _on_the_cpu(shape: ModelShape, settings: LoraSettings) -> DeviceLayout:
    """The quickest way that fits."""
    from solution.engine.backends.transformers.loader import best_device, best_dtype

    in_8_bits = shape.suits_int8 and best_device() == "cpu"  # as it is when it answers
    usual = "int8" if in_8_bits else str(best_dtype("cpu")).removeprefix("torch.")
    quickest = DeviceLayout(settings.processes or 1, dtype=settings.dtype or usual)
    adapted = settings.adapted_layers(shape.layers)
    layouts = [replace(quickest, checkpointed_layers=count) for count in range(adapted + 1)]
    if quickest.dtype == "float32" and shape.stored_dtype != "float32":
        layouts.append(replace(layouts[-1], widens_by_layer=True))
    free = _MEMORY_SHARE * available_memory()
    layout = next((way for way in layouts if cpu_bytes(shape, way, settings) <= free), layouts[-1])
    fewer = "--processes or " if layout.processes > 1 else ""
    fix = f"give fewer {fewer}--layers, a smaller --model, or a lower --context-length"
    require_memory("training", cpu_bytes(shape, layout, settings), fix)
    return layout


def claim_gpus(layout: DeviceLayout, gpus: Sequence[Gpu]) -> None:
    """Before any library can start CUDA, which reads all this once."""
    if layout.gpus:
        os.environ["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(layout.gpus)
        prepare_cuda(gpus)


def launch(job: Job) -> None:
    if job.layout.processes == 1:
        return _fit(job)
    from torch import multiprocessing

    with tempfile.TemporaryDirectory() as folder:
        try:
            multiprocessing.spawn(_join, (job, Path(folder, "store")), job.layout.processes)
        except (
            multiprocessing.ProcessRaisedException,
            multiprocessing.ProcessExitedException,
        ) as error:
            cause = str(error).strip().splitlines()[-1]
            raise ShoptalkError(f"a training process failed: {cause}") from None


def _join(rank: int, job: Job, store: Path) -> None:
    """accelerate takes over a process group that it finds, and this one stays on loopback."""
    count, loopback = job.layout.processes, "lo0" if sys.platform == "darwin" else "lo"
    threads = max(1, (os.cpu_count() or 1) // count)
    os.environ.update(
        RANK=str(rank),
        LOCAL_RANK=str(rank),
        WORLD_SIZE=str(count),
        LOCAL_WORLD_SIZE=str(count),
        OMP_NUM_THREADS=str(threads),
        GLOO_SOCKET_IFNAME=loopback,
        NCCL_SOCKET_IFNAME=loopback,
    )
    import torch

    torch.set_num_threads(threads)
    if job.layout.gpus:
        torch.cuda.set_device(rank)
    log.addHandler(handler := logging.StreamHandler())
    handler.setFormatter(logging.Formatter("note: %(message)s"))
    log.setLevel(logging.ERROR if rank else logging.INFO)
    backend = "nccl" if job.layout.gpus else "gloo"
    torch.distributed.init_process_group(backend, store.as_uri(), _LONGEST_WAIT, count, rank)
    # GPUs that cannot reach each other would otherwise hang for the longest wait.
    trial = torch.distributed.new_group(timeout=_FIRST_WAIT)
    torch.distributed.all_reduce(
        torch.zeros(1, device=rank if job.layout.gpus else "cpu"), group=trial
    )
    torch.distributed.destroy_process_group(trial)
    _fit(job)
    torch.distributed.destroy_process_group()


def _fit(job: Job) -> None:
    from solution.training.lora.trainer import fit

    # The trainer prints its logs, and standard output is for the results.
    with contextlib.redirect_stdout(sys.stderr):
        fit(job)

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

from solution.engine.hardware.gpus import Gpu
from solution.engine.hardware.planning import ModelShape, gpu_dtype
from solution.errors import InputError, ShoptalkError
from solution.notices import log
from solution.training.lora.job import Job, Layout

# The rest of a GPU is for activations, logits and the optimiser.
_WEIGHTS_SHARE = 0.7
_LONGEST_WAIT = timedelta(hours=3)  # for the slowest process to finish scoring


def lay_out(model: str, gpus: Sequence[Gpu], processes: int | None) -> Layout:
    if not gpus:
        return Layout(processes or 1)
    if processes and processes > len(gpus):
        raise InputError(f"--processes {processes}: there are {len(gpus)} GPUs; ask for fewer")
    shape, ids = ModelShape.of(model), tuple(gpu.id for gpu in gpus)
    dtype = gpu_dtype(shape, gpus)
    # PEFT keeps the embeddings, which are not quantised, in float32.
    weights = replace(shape, quantisation={"bits": 4}).weight_bytes("float32")
    if weights > _WEIGHTS_SHARE * min(gpu.free_memory for gpu in gpus):
        return Layout(1, ids, dtype)
    return Layout(processes or len(gpus), ids[:processes], dtype)


def launch(job: Job) -> None:
    if job.layout.gpus:
        os.environ["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(job.layout.gpus)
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
    _fit(job)
    torch.distributed.destroy_process_group()


def _fit(job: Job) -> None:
    from solution.training.lora.fitting import fit

    # The trainer prints its logs, and standard output is for the results.
    with contextlib.redirect_stdout(sys.stderr):
        fit(job)

"""The machine's GPUs, found without importing PyTorch or touching CUDA."""

import os
import shutil
import subprocess
from dataclasses import dataclass, replace

MIB = 1 << 20
GIB = 1 << 30
_QUERY = "--query-gpu=index,uuid,name,memory.total,memory.free,compute_cap,driver_version"


@dataclass(frozen=True, slots=True)
class Gpu:
    id: str  # as CUDA_VISIBLE_DEVICES takes it
    name: str
    memory: int
    free_memory: int
    capability: float
    driver: str


def find_gpus() -> list[Gpu]:
    try:
        command = ["nvidia-smi", _QUERY, "--format=csv,noheader,nounits"]
        listing = subprocess.run(
            command, capture_output=True, text=True, timeout=30, check=True
        ).stdout
        rows = [line.split(", ") for line in listing.strip().splitlines()]
        gpus = {
            index: Gpu(uuid, name, int(total) * MIB, int(free) * MIB, float(capability), driver)
            for index, uuid, name, total, free, capability, driver in rows
        }
    except (OSError, subprocess.SubprocessError, ValueError):
        return []
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    wanted = (
        list(gpus)
        if visible is None
        else [name.strip() for name in visible.split(",") if name.strip()]
    )
    return [
        replace(gpu, id=index)
        for name in wanted
        for index, gpu in gpus.items()
        if name == index or gpu.id.startswith(name)
    ]


def shared_memory() -> int | None:
    return shutil.disk_usage("/dev/shm").free if os.path.isdir("/dev/shm") else None

"""The machine's cards, found without importing PyTorch or touching CUDA."""

import os
import shutil
import subprocess
from dataclasses import dataclass, replace

MIB = 1 << 20
GIB = 1 << 30
_QUERY = "--query-gpu=index,uuid,name,memory.total,memory.free,compute_cap,driver_version"


@dataclass(frozen=True, slots=True)
class Card:
    id: str  # as CUDA_VISIBLE_DEVICES takes it
    name: str
    memory: int
    free_memory: int
    capability: float
    driver: str


def find_cards() -> list[Card]:
    try:
        command = ["nvidia-smi", _QUERY, "--format=csv,noheader,nounits"]
        listing = subprocess.run(
            command, capture_output=True, text=True, timeout=30, check=True
        ).stdout
        rows = [line.split(", ") for line in listing.strip().splitlines()]
        cards = {
            index: Card(uuid, name, int(total) * MIB, int(free) * MIB, float(capability), driver)
            for index, uuid, name, total, free, capability, driver in rows
        }
    except (OSError, subprocess.SubprocessError, ValueError):
        return []
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    wanted = (
        list(cards)
        if visible is None
        else [name.strip() for name in visible.split(",") if name.strip()]
    )
    return [
        replace(card, id=index)
        for name in wanted
        for index, card in cards.items()
        if name == index or card.id.startswith(name)
    ]


def shared_memory() -> int | None:
    return shutil.disk_usage("/dev/shm").free if os.path.isdir("/dev/shm") else None

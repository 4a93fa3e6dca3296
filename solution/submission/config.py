"""Where an evaluator's model finds its settings."""

import os
from pathlib import Path
from typing import Any

from solution.files.text import read_toml
from solution.resources import PACKAGE

CONFIG_NAME = "shoptalk.toml"


def find_config() -> Path | None:
    """SHOPTALK_CONFIG, or else the file that `submit` wrote beside the code."""
    if named := os.environ.get("SHOPTALK_CONFIG"):
        return Path(named)
    beside = PACKAGE.parent / CONFIG_NAME
    return beside if beside.exists() else None


def submission_table(config: Path | None) -> dict[str, Any]:
    table: dict[str, Any] = read_toml(config).get("submission", {}) if config else {}
    return table

"""Where files are: shipped ones at the root of a checkout or inside a wheel, and the cache."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
SHIPPED = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parent
TEMPLATES = SHIPPED / "prompt_templates"
SAMPLES = SHIPPED / "dev_data"


def cache_folder() -> Path:
    """For what is slow to make and safe to delete."""
    from platformdirs import user_cache_path  # the notebook imports this file before installing

    return Path(os.environ.get("SHOPTALK_CACHE") or user_cache_path("shoptalk"))

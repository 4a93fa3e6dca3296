"""Where the shipped files are: at the root of a checkout, or inside the package in a wheel."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
SHIPPED = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parent
TEMPLATES = SHIPPED / "prompt_templates"
SAMPLES = SHIPPED / "dev_data"

import pytest
from hypothesis import settings

from tests.support import ROOT

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """No test sees the user's store, cache or keys, or writes into the checkout."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHOPTALK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("SHOPTALK_STORE", str(tmp_path / "dimensions.db"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    for name in (
        "OPENAI_API_KEY",
        "SHOPTALK_API_KEY",
        "SHOPTALK_SERVE_KEY",
        "OPENAI_BASE_URL",
        "SHOPTALK_CONFIG",
        "AICROWD_RUN_SEED",
    ):
        monkeypatch.delenv(name, raising=False)

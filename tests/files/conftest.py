import logging

import pytest

from solution import notices


@pytest.fixture
def notes(monkeypatch):
    """What the user is told, whatever earlier tests have had said."""
    said = []
    monkeypatch.setattr(notices, "_said", set())
    monkeypatch.setattr(logging.getLogger("shoptalk"), "warning", said.append)
    return said

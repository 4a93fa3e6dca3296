import logging

import pytest

from solution import notices


@pytest.fixture
def notes(monkeypatch):
    """What the user is told, whatever earlier tests have had said."""
    said = []
    monkeypatch.setattr(notices, "_said", set())
    log = logging.getLogger("shoptalk")
    monkeypatch.setattr(log, "warning", lambda text, *of: said.append(text % of if of else text))
    return said

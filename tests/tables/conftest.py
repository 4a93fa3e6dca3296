from tests.files.conftest import notes

__all__ = ["notes"]

import pytest

from tests.specialists.tiny import LABELLED, QUICKLY, tiny_encoder, train


@pytest.fixture(scope="session")
def base(tmp_path_factory):
    return tiny_encoder(tmp_path_factory.mktemp("base"))


@pytest.fixture(scope="session")
def tagger_folder(base, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tagger")
    train("extract", LABELLED, folder, base=base, **QUICKLY)
    return folder

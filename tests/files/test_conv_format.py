from pathlib import Path

import pytest

from solution.errors import InputError
from solution.files.conversations.reader import read_corpus
from tests.support import ROOT


def test_tags_and_the_slashes_between_characters_are_no_part_of_a_dialogue():
    dialogues = read_corpus(ROOT / "tests" / "cases" / "tagged.conv")
    assert [list(dialogue.texts) for dialogue in dialogues] == [
        ["周末去爬山吗", "好啊，几点出发"],
        ["这个杯子多少钱", "三十块"],
    ]


def test_a_line_with_no_tag_is_named():
    Path("t.conv").write_text("E\nM one\nM\nM two\nthree\n")
    with pytest.raises(InputError, match=r"line 5: in a \.conv file"):
        list(read_corpus(Path("t.conv")))

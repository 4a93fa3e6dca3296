import pytest

import solution
from tests.support import SAMPLES, Script

TAXONOMY = SAMPLES / "taxonomy.txt"


def test_the_assistant_categorizes_only_with_a_taxonomy():
    script = Script.of(prefer=["Kettles"])
    with solution.Assistant(**script.settings, taxonomy=TAXONOMY) as assistant:
        found = assistant.categorize("Kitchen water boiler")
        assert (found.output, found.status) == ("Home > Kitchen > Kettles", "ok")
        assert 0.5 < found.details["confidence"] <= 1
    with (
        solution.Assistant(**script.settings) as assistant,
        pytest.raises(solution.InputError, match="--taxonomy"),
    ):
        assistant.categorize("Kettle")

from solution.methods.passages import split_passages

LISTING = "Steel pan. Oven safe. | 28 cm / 11 in • Glass lid<br>Glass lid\n"


def test_lines_and_items_are_passages_and_a_long_one_is_split_into_sentences():
    rest = ["28 cm / 11 in", "Glass lid"]
    assert split_passages([LISTING]) == ["Steel pan. Oven safe.", *rest]
    assert split_passages([LISTING], longest_line=20) == ["Steel pan.", "Oven safe.", *rest]

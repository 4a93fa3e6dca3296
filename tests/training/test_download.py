import tarfile
from pathlib import Path

import pytest

from solution.settings import Settings
from solution.training.recipe import TrainingRecipe
from tests.support import read_lines, refusal, shoptalk, write_lines
from tests.training.publishers import published_recipe, serving, write_parquet


def recipe_of(download):
    Path("recipe.toml").write_text(f"[[source]]\n[source.download]\n{download}")
    return "recipe.toml"


def test_every_source_of_the_shipped_recipe_is_fetched_once_and_can_be_trained_on():
    with published_recipe() as (text, asked):
        Path("recipe.toml").write_text(text)
        for _ in range(2):
            shoptalk("fetch", "recipe.toml", "--encoder", "none")
    sources = TrainingRecipe.of_files([Path("recipe.toml")], None).source
    assert len(asked) == len(set(asked)) == len(sources)
    assert set(Path("cache/data-1").resolve().iterdir()) == {source.file for source in sources}
    rows = [[row for row in s.rows(Settings(encoder="none")) if row.examples] for s in sources]
    assert all(rows)
    taught = [row.examples[-1] for own in rows for row in own if row.group == "translation"]
    languages = {"de": "German", "es": "Spanish", "fr": "French", "it": "Italian", "ja": "Japanese"}
    assert {one.answer[-3:-1] for one in taught} == languages.keys()
    assert all(languages[one.answer[-3:-1]] in one.prompt.messages[-1].content for one in taught)


@pytest.mark.parametrize("name", ["rows.jsonl", "rows.parquet"])
def test_rows_are_drawn_from_the_whole_file_and_alike_each_time(name):
    write = write_lines if name.endswith("jsonl") else write_parquet
    write(name, [{"number": number} for number in range(70_000)])
    drawn = []
    with serving(Path.cwd()) as (address, _):
        for _ in range(2):
            shoptalk("fetch", recipe_of(f'url = "{address}/{name}"\nrows = 100'))
            [file] = Path("cache/data-1").iterdir()
            drawn.append({row["number"] for row in read_lines(file)})
            file.unlink()
    assert drawn[0] == drawn[1]
    assert len(drawn[0]) == 100
    assert max(drawn[0]) > 66_000


@pytest.mark.parametrize(
    ("keys", "cause", "code"),
    [
        ('absent.jsonl"', "404", 1),
        ('page.parquet"', "cannot use http", 1),
        ('page.jsonl.gz"', "Not a gzipped file", 1),
        ('page.parquet"\nsha256 = "00"', "not the recipe's", 1),
        ('all.tgz"\nmember = "train.txt"', "holds no train.txt", 1),
        ('all.tgz"\nmember = "train.txt"\nrows = 3', "only from Parquet and JSON Lines", 2),
        ('a.jsonl"\nconvert = "table"\nsettings = {txt = "a"}', "did you mean text", 2),
    ],
)
def test_a_download_that_fails_names_its_cause_and_leaves_nothing(keys, cause, code):
    for name in ("page.parquet", "page.jsonl.gz"):
        Path(name).write_text("<html>Please sign in</html>")
    tarfile.open("all.tgz", "w:gz").close()
    with serving(Path.cwd()) as (address, _):
        recipe = recipe_of(f'url = "{address}/{keys}')
        assert cause in refusal("train", "lora", recipe, "--out", "adapter", code=code)
    assert not list(Path("cache/data-1").glob("*"))

"""Which of a table's columns play which part."""

from pydantic import Field

from solution.errors import InputError
from solution.settings import Settings


class TableColumns(Settings):
    limit: int | None = Field(None, gt=0, description="Write only N rows.")
    text: str | None = Field(None, description="For a table: the column of titles or other text.")
    label: list[str] = Field([], description="A column of each text's class. Repeatable.")
    field: list[str] = Field([], description="A column of values that the text holds. Repeatable.")
    query: str | None = Field(None, description="The column of searches, with --gain.")
    gain: str | None = Field(
        None, description="The column of relevance: a number, higher is better."
    )
    basket: str | None = Field(None, description="The column of ids of baskets or sessions.")
    translation: str | None = Field(None, description="The column of translations, with --to.")
    to: str | None = Field(None, description="The language of --translation, by name.")

    def needed(self) -> list[str]:
        if not self.text:
            raise InputError("--text is needed: the column of titles or other text")
        for first, second in (("query", "gain"), ("translation", "to")):
            if bool(getattr(self, first)) != bool(getattr(self, second)):
                raise InputError(f"--{first} and --{second} go together; give both")
        others = (self.query, self.gain, self.basket, self.translation)
        return [self.text, *self.label, *self.field, *filter(None, others)]

"""Users' tables. `read_sheet` reads any of the formats, each of which has a module here."""

from solution.files.tables.reader import read_sheet
from solution.files.tables.sheet import Sheet, column_name

__all__ = ["Sheet", "column_name", "read_sheet"]

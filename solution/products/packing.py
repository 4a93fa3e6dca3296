"""What a platform packs into one cell or escapes there, and the way back."""

from dataclasses import replace

from solution.files.tables import Sheet
from solution.products.cells import key_of, pairs, unescaped
from solution.products.layout import PlatformLayout
from solution.products.platform import Platform


def decoded(cell: str, platform: Platform) -> str:
    """WooCommerce writes a line break as \\n, and a real \\n as \\\\n."""
    cell = unescaped(cell)
    if platform.escapes_line_breaks and "\\n" in cell:
        return "\\n".join(part.replace("\\n", "\n") for part in cell.split("\\\\n"))
    return cell


def encoded(text: str, platform: Platform) -> str:
    if platform.escapes_line_breaks:
        return text.replace("\\n", "\\\\n").replace("\n", "\\n")
    return text


def unpacked(sheet: Sheet, layout: PlatformLayout) -> Sheet:
    """With a column for each of Magento's attributes, and Google's `structured_title` as `title`."""
    packed, structured = layout.places("pairs"), layout.places("structured")
    if not (packed or structured):
        return sheet
    plain_names = {p: key_of(sheet.header[p]).split("_")[1] for p in structured}
    inner = [
        {name: value for place in packed for name, value in pairs(row[place]).items()}
        | {name: _content(row[place]) for place, name in plain_names.items()}
        for row in sheet.rows
    ]
    places = {key_of(name): place for place, name in enumerate(sheet.header)}
    header = list(sheet.header)
    for name in dict.fromkeys(name for cells in inner for name in cells):
        if places.setdefault(key_of(name), len(header)) == len(header):
            header.append(name)
    by_name = {name: places[key_of(name)] for name in {n for cells in inner for n in cells}}
    rows = [row + [""] * (len(header) - len(row)) for row in sheet.rows]
    for row, cells in zip(rows, inner, strict=True):
        for name, value in cells.items():
            row[by_name[name]] = row[by_name[name]] or value
    hidden = {*sheet.hidden_columns}
    if hidden & {*packed, *structured}:
        hidden.update(range(len(sheet.header), len(header)))
    return replace(sheet, header=header, rows=rows, hidden_columns=hidden)


def _content(cell: str) -> str:
    """Of `trained_algorithmic_media:"A title"`, whose first part may be empty."""
    source, has_source, content = cell.partition(":")
    is_known = has_source and source.strip() in ("", "default", "trained_algorithmic_media")
    content = (content if is_known else cell).strip()
    is_quoted = len(content) > 1 and content[0] == content[-1] == '"'
    return content[1:-1].replace('""', '"') if is_quoted else content

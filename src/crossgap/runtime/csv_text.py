"""Names in CSV files stay text: a spreadsheet would run one that starts like a formula."""

# A name's own leading apostrophe is escaped too, or `from_text` could not tell it from ours.
_ESCAPED = ("=", "+", "-", "@", "\t", "\r", "'")


def as_text(name: str) -> str:
    return "'" + name if name.startswith(_ESCAPED) else name


def from_text(cell: str) -> str:
    """The inverse of `as_text`. Any other cell is left as it is."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_ESCAPED) else cell

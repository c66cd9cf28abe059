"""A user's file as rows of cells, each as it was typed."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from embedlab.config import InputError

MOST_BYTES = 300 * 10**6
MOST_ROWS = 500_000
TOP_ROWS = 30  # a header is sought this far down
ENCODINGS = [
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be",
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))), "gb18030", "big5",
]  # fmt: skip
WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
TEXT_NAMES = {
    "text", "texts", "body", "message", "content", "review", "comment", "sentence", "description",
    "document", "tweet", "post", "subject", "title", "question", "summary", "feedback",
}  # fmt: skip
LABEL_NAMES = {
    "label",
    "labels",
    "class",
    "category",
    "target",
    "topic",
    "sentiment",
    "intent",
    "tag",
}

Row = tuple[int, Sequence[Any]]  # its number, as a spreadsheet shows it, and its cells


@dataclass
class Table:
    """`cells` is indexed by the rows' numbers in the file."""

    cells: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    delimiter: str = ","

    def column(self, name: str) -> str:
        """The column that a name means, whatever its letter case or spacing."""
        found = [column for column in self.cells if column == name]
        found = found or [column for column in self.cells if plain(column) == plain(name)]
        if len(found) != 1:
            problem = "Several columns are named" if found else "There is no column"
            raise InputError(f"{problem} {name!r}. {self.listing()}")
        return found[0]

    def listing(self) -> str:
        return f"The columns are: {', '.join(map(repr, self.cells))}."

    def strings(self, column: str) -> pd.Series:
        values = self.cells[self.column(column)]
        for row, value in values.items():
            if pd.api.types.is_list_like(value):
                raise InputError(
                    f"Row {row} holds a list in {column!r}, where one value is needed."
                )
        return values.map(as_typed).astype(object)

    def texts(self, columns: Sequence[str]) -> list[str]:
        parts = zip(*(self.strings(column) for column in columns), strict=True)
        return [re.sub(r"\r\n?", "\n", "\n".join(filter(None, texts))) for texts in parts]


def plain(name: Any) -> str:
    return " ".join(str(name).split()).casefold()


def as_typed(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    if not pd.api.types.is_list_like(value) and pd.isna(value):
        return ""
    # A spreadsheet stores the label 1 as 1.0.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def decode(content: bytes, name: str, notes: list[str]) -> str:
    import chardet

    encoding = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=ENCODINGS)[
        "encoding"
    ]
    try:
        text = content.decode(encoding or "no known encoding").removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{name} is not text in an encoding that we know. Save it as UTF-8."
        ) from error
    note = f"Read as {encoding}. If letters look wrong, save as UTF-8."
    if not re.match("ascii|utf", str(encoding).lower()) and note not in notes:
        notes.append(note)
    return text


def read_table(source: Any, sheet: str | None = None, wanted: Iterable[str] = ()) -> Table:
    """Read a file, a folder per class, or a DataFrame. `wanted` names help to find the header."""
    if isinstance(source, pd.DataFrame):
        return _from_frame(source)
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    if path.is_dir():
        return _from_folders(path)
    _within_limits(size=path.stat().st_size)
    if path.suffix.lower() in WORKBOOKS:
        return _from_workbook(path, sheet, wanted)
    if path.suffix.lower() in (".parquet", ".pq"):
        return _from_parquet(path)
    notes: list[str] = []
    text = decode(path.read_bytes(), path.name, notes)
    if not text.strip():
        raise InputError(f"{path.name} is empty.")
    if path.suffix.lower() in (".jsonl", ".ndjson", ".json") or text.lstrip().startswith('{"'):
        table = _from_json(text)
    elif re.match(r"\s*__label__", text):
        table = _from_fasttext(text)
    else:
        table = _from_delimited(text, wanted)
    table.notes[:0] = notes
    return table


def _within_limits(size: int = 0, rows: int = 0) -> None:
    if size > MOST_BYTES or rows > MOST_ROWS:
        raise InputError(
            f"The limit is {MOST_ROWS:,} rows and {MOST_BYTES // 10**6} MB. Use a sample, or "
            "split the file."
        )


def _table(names: Sequence[Any], rows: Iterable[Row]) -> Table:
    numbers, kept = [], []
    for number, cells in rows:
        if any(map(as_typed, cells[len(names) :])):
            raise InputError(
                f"Row {number} has more cells than the header's {len(names)}. "
                "A text that holds the separator needs quotes around it."
            )
        numbers.append(number)
        kept.append([*cells[: len(names)], *[""] * (len(names) - len(cells))])
        _within_limits(rows=len(kept))
    if not kept:
        raise InputError("There are no rows of data.")
    columns = [as_typed(name) or f"column {number}" for number, name in enumerate(names, 1)]
    columns = [
        f"{name} (column {n})" if columns.count(name) > 1 else name
        for n, name in enumerate(columns, 1)
    ]
    return Table(pd.DataFrame(kept, numbers, columns, dtype=object))


def _from_frame(frame: pd.DataFrame) -> Table:
    return _table(list(frame.columns), enumerate(frame.itertuples(index=False, name=None), 1))


def _from_parquet(path: Path) -> Table:
    from pyarrow import ArrowInvalid, parquet

    try:
        file = parquet.ParquetFile(path)
        _within_limits(rows=file.metadata.num_rows)
        return _from_frame(file.read().to_pandas(integer_object_nulls=True))
    except ArrowInvalid as error:
        raise InputError(f"{path.name} cannot be read as Parquet: {error}") from error


def _from_folders(root: Path) -> Table:
    files = [
        file.relative_to(root)
        for file in sorted(root.rglob("*"))
        if file.is_file() and file.name.lower() not in ("thumbs.db", "desktop.ini")
    ]
    files = [
        file for file in files if not any(part.startswith((".", "__MACOSX")) for part in file.parts)
    ]
    _within_limits(sum((root / file).stat().st_size for file in files), len(files))
    notes: list[str] = []
    tops = {file.parts[0].lower() for file in files if len(file.parts) > 1}
    depth = int({"train", "test"} <= tops)  # train/<class>/ and test/<class>/
    rows = []
    for number, file in enumerate(files, 1):
        label = file.parts[depth] if len(file.parts) > depth + 1 else ""
        text = decode((root / file).read_bytes(), str(file), notes) if label else ""
        rows.append((number, [file.as_posix(), text, label, file.parts[0]]))
    table = _table(["file", "text", "label", "folder"], rows)
    table.notes += notes
    return table


def _lines(text: str) -> Iterator[tuple[int, str]]:
    # Not splitlines(), which also cuts at characters that may stand inside a text.
    return ((n, line) for n, line in enumerate(io.StringIO(text, newline=None), 1) if line.strip())


def _from_json(text: str) -> Table:
    records = []
    for number, line in [(1, text)] if text.lstrip().startswith("[") else _lines(text):
        try:
            parsed = json.loads(line, parse_int=str, parse_float=str)
        except ValueError as error:
            raise InputError(f"Line {number} is not valid JSON: {error}.") from error
        for row, item in enumerate(parsed if isinstance(parsed, list) else [parsed], number):
            if not isinstance(item, dict):
                raise InputError(f"Row {row} is not a JSON object.")
            records.append((row, item))
    spelling: dict[str, str] = {}
    by_name = [
        (row, {spelling.setdefault(plain(key), key): value for key, value in item.items()})
        for row, item in records
    ]
    names = list(spelling.values())
    return _table(names, ((row, [item.get(name) for name in names]) for row, item in by_name))


def _from_fasttext(text: str) -> Table:
    rows = []
    for number, line in _lines(text):
        marker = r"(?<!\S)__label__(\S+)"
        if len(labels := re.findall(marker, line)) > 1:
            raise InputError(f"Row {number} has {len(labels)} labels. Each text needs exactly one.")
        rows.append((number, [re.sub(marker, "", line).strip(), "".join(labels)]))
    return _table(["text", "label"], rows)


def _from_workbook(path: Path, sheet: str | None, wanted: Iterable[str]) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(path)
        names = [name for name in book.sheet_names if sheet is None or plain(name) == plain(sheet)]
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        filled = [each for each in sheets if each.height > 1]
    except CalamineError as error:
        raise InputError(f"{path.name} cannot be read as a workbook: {error}") from error
    tables = [each for each in filled if each.width > 1] or filled  # a cover note has one column
    if len(tables) != 1:
        problem = (
            "Several sheets hold tables"
            if tables
            else f"No sheet{f' {sheet!r}' if sheet else ''} holds a table"
        )
        raise InputError(
            f"{problem}. Choose with --sheet from: {', '.join(map(repr, book.sheet_names))}."
        )
    _within_limits(rows=tables[0].height - TOP_ROWS)
    table = _below_header(enumerate(tables[0].to_python(skip_empty_area=False), 1), wanted)
    if len(book.sheet_names) > 1:
        table.notes.insert(0, f"Took the sheet {tables[0].name!r}.")
    return table


def _from_delimited(text: str, wanted: Iterable[str]) -> Table:
    import clevercsv

    csv.field_size_limit(MOST_BYTES)
    if announced := re.match(r'"?sep=(.)"?[\r\n]', text):  # Excel's own hint
        delimiter, text = announced[1], text[announced.end() - 1 :].lstrip("\r\n")
    else:
        sample = "".join(line for _, line in _lines(text[:20_000]))
        dialect = clevercsv.Sniffer().sniff(sample, delimiters=[",", ";", "\t", "|"])
        delimiter = (dialect and dialect.delimiter) or ","
    try:
        table = _below_header(_records(text, delimiter, csv.QUOTE_MINIMAL), wanted)
    except _BadQuotes:
        if delimiter != "\t":
            raise
        # Tab-separated files mostly use no quoting, so their quotation marks are plain text.
        table = _below_header(_records(text, delimiter, csv.QUOTE_NONE), wanted)
    table.delimiter = delimiter
    return table


class _BadQuotes(InputError):
    pass


def _records(text: str, delimiter: str, quoting: Any) -> Iterator[Row]:
    lines = io.StringIO(text, newline="")
    number = 0
    try:
        reader = csv.reader(
            lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True
        )
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error as error:
        raise _BadQuotes(
            f"Row {number + 1} has a quotation mark that is not closed or not doubled."
        ) from error


def _below_header(rows: Iterable[Row], wanted: Iterable[str]) -> Table:
    filled = (row for row in rows if any(map(as_typed, row[1])))
    top = list(islice(filled, TOP_ROWS))
    if not top:
        raise InputError("There are no rows of data.")
    counts = [sum(map(bool, map(as_typed, cells))) for _, cells in top]
    usual = max(Counter(counts).items(), key=lambda pair: pair[::-1])[0]
    asked = set(map(plain, wanted))
    known = [
        sum(
            (name in asked) + (name in asked | TEXT_NAMES | LABEL_NAMES)
            for name in set(map(plain, cells))
        )
        for _, cells in top
    ]
    # A title has fewer cells than the table. A header may lack one, above a column of row numbers.
    start = next(n for n, count in enumerate(counts) if count >= min(usual, max(2, usual - 1)))
    if max(known) > 1 and max(known) > known[start]:
        start = known.index(max(known))
    names = list(top[start][1])
    below = [
        list(map(plain, column))
        for column in zip(*(cells for _, cells in top[start + 1 :]), strict=False)
    ]
    is_data = not known[start] and any(
        as_typed(name) and plain(name) in column for name, column in zip(names, below, strict=False)
    )
    if is_data:
        table = _table([""] * len(names), chain(top[start:], filled))
        table.notes.append("There is no header, so the columns go by their numbers.")
    else:
        # A header that was repeated on each page of an export is not a row of data.
        body = (
            row for row in chain(top[start + 1 :], filled) if list(row[1]) != names or usual == 1
        )
        table = _table(names, body)
    if start:
        table.notes.append(f"Skipped {start} line(s) above the table.")
    return table

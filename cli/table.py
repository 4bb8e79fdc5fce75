"""Columns of a text table. DuckDB splits the cells; a cell that could mean two things is refused."""

import difflib
import io
import json
import re
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import duckdb
import numpy as np

__all__ = ["Table", "read_table"]

_TITLE_ROWS = 100
_MISSING = ["", "na", "n/a", "#n/a", "nan", "null"]
_NUMBER = r"[+-]?((\d+|[1-9]\d{{0,2}}([{0} ']\d{{3}})+)([{1}]\d*)?|[{1}]\d+)([eE][+-]?\d+)?"
_GROUP_MARK = {".": ",", ",": "."}
_DAYS = [
    *(mark.join(order) for mark in "/.-" for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"))),
    *("%Y/%m/%d", "%Y.%m.%d", "%Y-%m", "%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
]
_HOURS = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]
_TOTAL = re.compile(r"(?i)((grand |sub)?totals?|sum|mean|average):?$")
_ISO = r"\d{4}-\d\d?-\d\d?([T ].*)?"


@dataclass(frozen=True)
class Table:
    """The wanted columns as text, in the rows where none of them is empty."""

    cells: dict[str, np.ndarray]
    skipped: int
    separator: str

    def _query(self, name: str, *expressions: str, **values: str) -> list[np.ma.MaskedArray]:
        """SQL expressions in `cell`, for each cell of a column."""
        with _database().cursor() as database:
            database.register("cells", {"cell": self.cells[name]})
            query = ", ".join(f"{expression} AS c{i}" for i, expression in enumerate(expressions))
            source = "(SELECT cell::VARCHAR AS cell FROM cells)"
            columns = database.execute(f"SELECT {query} FROM {source}", values).fetchnumpy()
        return [np.ma.asarray(column) for column in columns.values()]

    def _refuse(self, name: str, row: int, why: str) -> ValueError:
        beside = ", ".join(f"{other} = {cells[row]}" for other, cells in self.cells.items() if other != name)
        place = f"data row {row + 1}" + (f", {beside}" if beside else "")
        return ValueError(f"{self.cells[name][row]!r} in column {name} ({place}) {why}")

    def _as_numbers(self, name: str, mark: str) -> np.ndarray:
        """NaN where a cell is no number with this decimal mark."""
        (values,) = self._query(
            name,
            "CASE WHEN regexp_full_match(replace(cell, '−', '-'), $number) THEN "
            "TRY_CAST(translate(cell, $old, '-.') AS DOUBLE) END",
            number=_NUMBER.format(_GROUP_MARK[mark], mark),
            old=f"−{mark}{_GROUP_MARK[mark]} '",
        )
        return values.filled(np.nan)

    def is_numeric(self, name: str) -> bool:
        """Whether most cells of the column are numbers."""
        return any(np.isfinite(self._as_numbers(name, mark)).mean() > 0.5 for mark in _GROUP_MARK)

    def numbers(self, names: list[str], decimal: str | None = None) -> dict[str, np.ndarray]:
        """The columns as numbers, with the one decimal mark that reads them all."""
        readings = {
            mark: np.array([self._as_numbers(name, mark) for name in names])
            for mark in decimal or _GROUP_MARK
        }
        faults = {mark: np.argwhere(~np.isfinite(values)) for mark, values in readings.items()}
        mark = min(faults, key=lambda mark: len(faults[mark]))
        for column, row in faults[mark][:1]:
            raise self._refuse(names[column], row, "is not a finite number: correct or empty the cell")
        if not decimal and not any(map(len, faults.values())):
            for column, row in np.argwhere(readings["."] != readings[","])[:1]:
                if "," in self.cells[names[column]][row] or self.separator == ";":
                    why = 'may hold a decimal mark or a thousands mark: give --decimal "." or --decimal ","'
                    raise self._refuse(names[column], row, why)
        return dict(zip(names, readings[mark], strict=True))

    def dates(self, name: str, form: str | None = None) -> np.ndarray:
        """The column as instants in UTC, if every format that reads all of it gives the same ones."""
        if form:
            try:
                forms, readings = [form], self._query(name, "try_strptime(cell, $form)::TIMESTAMP", form=form)
            except duckdb.Error as error:
                raise ValueError(f"--date-format: {str(error).splitlines()[0]}") from error
        else:
            forms = ["ISO 8601", *_DAYS]
            iso = f"if(regexp_full_match(cell, '{_ISO}'), TRY_CAST(cell AS TIMESTAMPTZ)::TIMESTAMP, NULL)"
            others = (
                rf"if(regexp_matches(cell, '\d{{4}}'), try_strptime(cell, {[day + h for h in _HOURS]}), NULL)"
                for day in _DAYS
            )
            readings = self._query(name, iso, *others)
        whole = [(form, r.data) for form, r in zip(forms, readings, strict=True) if not np.ma.is_masked(r)]
        if not whole:
            row = np.flatnonzero(np.ma.getmaskarray(max(readings, key=np.ma.count)))[0]
            why = 'is not a number, nor a date in a known form: correct it, or give --date-format "..."'
            raise self._refuse(name, row, why)
        first, values = whole[0]
        for other, reading in whole[1:]:
            for row in np.flatnonzero(reading != values)[:1]:
                raise self._refuse(name, row, f'is ambiguous: give --date-format "{first}" or "{other}"')
        return values.astype("datetime64[us]")


def read_table(path: Path, names: list[str], encoding: str | None = None) -> Table:
    """The named columns. The header is the first row that holds all the names."""
    text = _text(path, encoding)
    separator = _separator(text, names)
    cells, counts = _cells(text, separator)
    header, columns = _header([list(row) for row in cells[:_TITLE_ROWS]], names)
    rows, skipped = _data(cells[header:], counts[header:], columns)
    if not len(rows):
        raise ValueError(f"{path} has no row with a value in each of {', '.join(names)}")
    return Table(dict(zip(names, rows.T, strict=True)), skipped, separator)


def _text(path: Path, encoding: str | None) -> str:
    if not path.exists():
        raise ValueError(f"there is no file {path}")
    data = path.read_bytes()
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding or json.detect_encoding(data)).read()
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"cannot read {path} as text ({error}): save it as CSV in UTF-8, or give --encoding, as in cp1252"
        ) from error
    if not text.strip():
        raise ValueError(f"{path} is empty")
    return text


def _separator(text: str, names: list[str]) -> str:
    """The sign beside a wanted name. Left to choose, DuckDB would split 1,5;2,5 at its commas."""
    name = "|".join(r"\s+".join(map(re.escape, name.split())) for name in names)
    cell, top = f'[ "]*(?:{name})[ "]*', "\n".join(text.split("\n", _TITLE_ROWS)[:_TITLE_ROWS])
    beside = re.findall(rf"(?im)([,;\t|]){cell}(?=\1|$)|^{cell}([,;\t|])", top)
    return "".join(beside[-1]) if beside else ","  # the last, since a title may hold a name too


def _cells(text: str, separator: str) -> tuple[np.ndarray, np.ndarray]:
    """Every row as trimmed text, padded to one length, and the number of cells that each had."""
    with tempfile.TemporaryDirectory() as folder, _database().cursor() as database:
        path = Path(folder, "table.csv")
        path.write_bytes(text.encode())
        try:
            columns = database.execute(
                r"""SELECT trim(regexp_replace(COLUMNS(*), '[\s\p{Z}]+', ' ', 'g')) FROM read_csv(
                    $path, delim = $separator, quote = '"', comment = '', nullstr = chr(1), header = false,
                    all_varchar = true, null_padding = true, sample_size = -1, parallel = false)""",
                {"path": str(path), "separator": separator},
            ).fetchnumpy()
        except duckdb.Error as error:
            raise ValueError(
                f"cannot split the table into cells at {separator!r}: look for a stray or unclosed quote"
            ) from error
    cells = np.ma.column_stack(list(columns.values()))
    return cells.filled(""), cells.count(axis=1)


def _header(top: list[list[str]], names: list[str]) -> tuple[int, list[int]]:
    """The header's row and the wanted columns. Case counts only where it tells two names apart."""
    for spelling in (str, lambda cell: cell.removeprefix("# ").casefold()):  # NumPy marks a header with #
        wanted = [spelling(" ".join(name.split())) for name in names]
        for i, row in enumerate(top):
            found = [spelling(cell) for cell in row]
            if set(wanted) <= set(found):
                if twice := [name for name in wanted if found.count(name) > 1]:
                    raise ValueError(f"the table has more than one column named {twice[0]}")
                return i, [found.index(name) for name in wanted]
    row = max(([cell for cell in row if cell] for row in top), key=lambda r: (len({*names} & {*r}), len(r)))
    name = next(name for name in names if name not in row)
    hint = "".join(f" (did you mean {close}?)" for close in difflib.get_close_matches(name, row, 1))
    if len(row) == 1:
        hint = " (cells must be parted by commas, semicolons, tabs or bars)"
    raise ValueError(f"the table has no column {name}{hint}; its header seems to be {str(row)[:300]}")


def _data(cells: np.ndarray, counts: np.ndarray, columns: list[int]) -> tuple[np.ndarray, int]:
    """The wanted cells of the rows that have them all, below the header, and how many rows do not."""
    used = np.flatnonzero((cells != "").any(axis=1))[1:]
    kept = used[~np.isin(np.strings.lower(cells[used][:, columns].astype(str)), _MISSING).any(axis=1)]
    # A stray or a missing separator shifts cells into other columns. One that ends every row does not.
    sizes = counts[kept] - ((counts[kept] == counts[0] + 1).all() and (cells[kept, counts[0] :] == "").all())
    for row in kept[sizes != counts[0]][:1]:
        raise ValueError(
            f"the row {list(cells[row, : counts[row]])} has {counts[row]} cells, "
            f"but the header has {counts[0]}: each row needs the same number of cells"
        )
    for last in kept[-1:]:
        for j, cell in enumerate(cells[last]):
            if _TOTAL.match(cell) and cell not in cells[1:last, j]:
                raise ValueError(f"the last row is labelled {cell!r}, so it is not data: delete it")
    return cells[kept][:, columns], len(used) - len(kept)


@cache
def _database() -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.execute("SET GLOBAL TimeZone = 'UTC'")
    return database

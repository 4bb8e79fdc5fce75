"""Tables as spreadsheets save them give the clean table's values, or a message that names the cause."""

import numpy as np
import pytest
from greenkern.cli.table import read_table

X, Y = [1.5, 2.25, 3.0], [1204.25, -3.5, 987.0]


def table(tmp_path, content, names=("x", "y"), name="t.csv", **options):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, list(names), **options)


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n1.5,1204.25\n2.25,-3.5\n3,987",
        "\ufeffx,y\r\n1.5,1204.25\r\n\r\n2.25,-3.5\r\n3,987\r\n,\r\n",
        "x;y\n1,5;1204,25\n2,25;-3,5\n3;987\n",
        "x;y\n1,5;1.204,25\n2,25;-3,5\n3,0;987,0\n",
        "x;y\n1,5;1\u202f204,25\n2,25;\u22123,5\n3;987\n",
        'x,y\n1.5,"1,204.25"\n2.25,-3.5\n3,987\n',
        "Trial 7\n\nx\ty\n1.5\t1204.25\n2.25\t-3.5\n3\t9.87E+02\n",
        "x\ty\r\n1,5\t1204,25\r\n2,25\t-3,5\r\n3,0\t987,0\r\n".encode("utf-16"),
        "y, by week\n\nx;y\n1,5;1204,25\r\n2,25;-3,5\r3,0;987,0\n",
        '"a, b"|"y"|"x"\n"c|d"|1204.25|1.5\n|-3.5|2.25\n|987|3\n',
        "# x,y\n1.5e+00,1.20425e+03\n2.25e+00,-3.5e+00\n3.0e+00,9.87e+02\n",
        "Trial 7,,\n,,\nsite, X , Y\n't Hoff,1.5,1204.25\n#2,2.25,-3.5\nJames',3,987\n",
    ],
)
def test_spellings_of_one_table(tmp_path, content):
    read = table(tmp_path, content)
    assert {name: list(column) for name, column in read.numbers(["x", "y"]).items()} == {"x": X, "y": Y}
    assert read.skipped == 0


def test_rows_with_empty_cells_are_skipped_and_counted(tmp_path):
    read = table(tmp_path, "x,y,z\n1,2,\n2,,5\nNA,3,5\n#N/A,1,1\n4,5,6\n")
    assert (list(read.numbers(["x"])["x"]), read.skipped) == ([1, 4], 3)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('x,y\n1,"1,204"\n2,987\n', "--decimal"),
        ("x;y\n1;1.204\n2;987\n", "--decimal"),
        ("x;y\n1.5;2\n2,5;3\n3.5;1\n", "'2,5' in column x"),
        ("x,y\n1,2\n2,#DIV/0!\n3,4\n", "#DIV/0!"),
        ("x,y\n1,2\n2,1e999\n", "not a finite number"),
        ("site,x,y\na,1,2\nb,2,3\nTotal,3,5\n", "labelled 'Total'"),
        ("x,y\n1,2\n2,1,204.5\n3,4\n4,4\n", "same number of cells"),
        ("x,y\n1,2\n2,3\n3,1,204.5\n", "same number of cells"),
        ("x,y,y\n1,2,3\n", "more than one column named y"),
        ("x,why\n1,2\n", "no column y"),
        ("x;why\n1,5;2,5\n", r"no column y.*\['x', 'why'\]"),
        ("x,y,é\n1,2,3\n".encode("cp1252"), "--encoding"),
        ('x,y\n1,2\n2,"3\n3,4\n4,5\n', "quote"),
        ("x y\n1 2\n", "parted by commas"),
        ("x,y\n", "no row"),
        ("", "is empty"),
        (b"PK\x03\x04\xff\xfe\x00\x80binary", "cannot read|no column"),
    ],
)
def test_refusals_name_the_cause(tmp_path, content, cause):
    with pytest.raises(ValueError, match=cause):
        table(tmp_path, content).numbers(["x", "y"])


def test_the_decimal_mark_can_be_given(tmp_path):
    read = table(tmp_path, "x;y\n1;1.204\n2;987\n")
    assert read.numbers(["y"], ",")["y"][0] == 1204
    assert read.numbers(["y"], ".")["y"][0] == 1.204
    assert table(tmp_path, "x,y\n1,1.204\n2,987\n").numbers(["y"])["y"][0] == 1.204


def test_a_name_is_not_a_pattern_and_the_encoding_can_be_given(tmp_path):
    (tmp_path / "t1.csv").write_text("x,y\n7,7\n")
    read = table(tmp_path, "x,€\n1,2\n".encode("cp1252"), "x€", "t[1].csv", encoding="cp1252")
    assert read.numbers(["€"])["€"] == [2]


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-02-01", "2024-02-13"),
        ("01/02/2024", "13/02/2024"),
        ("2/1/2024 12:00 AM", "2/13/2024 0:00"),
        ("1.2.2024", "13.2.2024"),
        ("1 Feb 2024", "13 Feb 2024"),
        ("2024-02-01T02:00:00+02:00", "2024-02-13T00:00:00Z"),
    ],
)
def test_spellings_of_dates(tmp_path, cells):
    dates = table(tmp_path, "x,y\n{},1\n{},2\n".format(*cells)).dates("x")
    assert list(dates) == [np.datetime64("2024-02-01"), np.datetime64("2024-02-13")]


def test_ambiguous_dates_need_their_format(tmp_path):
    read = table(tmp_path, "x,y\n01/02/2024,1\n01/03/2024,2\n")
    with pytest.raises(ValueError, match="ambiguous: give --date-format"):
        read.dates("x")
    assert read.dates("x", "%d/%m/%Y")[1] == np.datetime64("2024-03-01")
    with pytest.raises(ValueError, match="--date-format"):
        read.dates("x", "%Q")
    with pytest.raises(ValueError, match="--date-format"):
        table(tmp_path, "x,y\n13/02/24,1\n14/03/24,2\n").dates("x")

import io
from datetime import UTC, date, datetime

import openpyxl
import pytest

from nodegauge import formats
from nodegauge.model.errors import Refused
from nodegauge.model.measurement import Hints
from nodegauge.model.measurements_table import from_table

DAYS = [datetime(2026, 3, day, tzinfo=UTC) for day in (13, 14)]


def read(content, **hints):
    found = from_table(formats.parse(content, Hints(**hints)).head(100))
    return [(m.node, m.time, m.benchmark, m.metric, m.value / 1e9, m.tags) for m in found]


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y"])
def test_the_headings_date_the_results_and_the_title_names_them(form):
    days = ",".join(f"{day:{form}}" for day in DAYS)
    text = f"STREAM Triad (GB/s),,,\nnode,{days},notes\ncn01,200,201,\ncn02,n/a,150,fan\n"
    assert read(text.encode()) == [
        ("cn01", DAYS[0], "stream", "triad", 200, {}),
        ("cn01", DAYS[1], "stream", "triad", 201, {}),
        ("cn02", DAYS[1], "stream", "triad", 150, {}),
    ]


def test_each_sheet_of_a_workbook_is_a_benchmark_of_its_own():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, value in (("STREAM Triad (GB/s)", 200), ("NCCL busbw (GB/s)", 470)):
        page = book.create_sheet(title.split()[0])
        for row in ([title], [], ["Node", date(2026, 3, 13), date(2026, 3, 14)]):
            page.append(row)
        page.append(["cn01", value, value + 1])
    book.save(file)
    assert read(file.getvalue())[1:3] == [
        ("cn01", DAYS[1], "stream", "triad", 201, {}),
        ("cn01", DAYS[0], "nccl", "busbw", 470, {}),
    ]


def test_without_a_title_one_flag_gives_the_unit():
    text = b"node,2026-03-13,2026-03-14\ncn01,200.5,201.5\ncn02,199.5,150.5\n"
    with pytest.raises(Refused, match="--column value="):
        read(text)
    assert [one[1] for one in read(text, columns={"value": "GB/s"})] == DAYS * 2

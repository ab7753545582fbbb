"""Tables as people save them give the same result as clean ones."""

import codecs
import csv
import io
import json
from datetime import UTC, datetime

import openpyxl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from nodegauge.formats import content, export, reading
from nodegauge.formats.tables import delimited, keys, plain
from nodegauge.model import limits
from nodegauge.model.errors import Refused
from nodegauge.model.measurement import Measurement, keys_text
from nodegauge.model.tags import sort_keys
from tests.formats.examples import HEADER, parsed, rows, values

CLEAN = """\
machine,node,time,benchmark,metric,value,unit,threads,page_size,job,context.note
théta,nid42,2026-03-01T04:00:00Z,stream,triad,344123.5,MB/s,1024,2MiB,81273,"one, two"
théta,nid[1-4],2026-03-14T16:30:00Z,pingpong,latency,1.125,us,,,,
"""
GRID = list(csv.reader(io.StringIO(CLEAN)))


def saved(separator=",", change=None, grid=GRID, **options):
    file = io.StringIO()
    changed = ([(change or {}).get(cell, cell) for cell in row] for row in grid)
    csv.writer(file, delimiter=separator, **options).writerows(changed)
    return file.getvalue()


def dated(first, second, separator=","):
    return saved(separator, {"2026-03-01T04:00:00Z": first, "2026-03-14T16:30:00Z": second})


def typed(cell):
    if cell.endswith(":00Z"):
        return datetime.fromisoformat(cell).replace(tzinfo=None)
    return float(cell) if cell.replace(".", "").isdigit() else cell or None


def as_workbook(text):
    book = openpyxl.Workbook()
    book.active.append(["Results of March"])
    for row in csv.reader(io.StringIO(text)):
        book.active.append([typed(cell) for cell in row])
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def as_json_lines(text):
    return "".join(json.dumps(row) + "\n" for row in csv.DictReader(io.StringIO(text)))


WAYS = {
    "bom": codecs.BOM_UTF8 + CLEAN.encode(),
    "cr": CLEAN.replace("\n", "\r"),
    "utf-16": saved("\t").encode("utf-16"),
    "utf-16-unmarked": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "pipes": saved("|"),
    "spaces": saved(" ", quoting=csv.QUOTE_ALL),
    "padded": CLEAN.replace(",", ", ").replace("one,  two", "one, two"),
    "sep-line": "sep=;\n" + saved(";"),
    "title": "Results, by value and metric\n\n" + CLEAN,
    "empty-rows": CLEAN.replace("\nthéta", "\n\n,,,\nthéta") + ",,,,,,,,,,\n\n",
    "header-again": saved(grid=[*GRID[:2], GRID[0], GRID[2]]),
    "header-case": saved(change={"value": " VALUE ", "node": "Hostname", "page_size": "Page Size"}),
    "row-numbers": saved(grid=[[str(at or ""), *row] for at, row in enumerate(GRID)]),
    "trimmed": CLEAN.replace(",,,,\n", ""),
    "absent-as-na": saved(change={"": "NA"}),
    "german": saved(";", {"344123.5": "344.123,5", "1.125": "1,125", "1024": "1.024"}),
    "french": saved(";", {"344123.5": "344\u202f123,5", "1.125": "1,125", "81273": "81\xa0273"}),
    "english": saved(change={"344123.5": "344,123.5", "1024": "1,024", "81273": "81273.0"}),
    "swiss": saved(";", {"344123.5": "344'123.5"}),
    "exponents": saved(change={"344123.5": "3.441235E+05", "1.125": "1.125D+00"}),
    "spellings": saved(
        change={
            "MB/s": "MBytes/sec",
            "us": "µs",
            "2MiB": "2M",
            "stream": "STREAM",
            "nid[1-4]": "nid4,nid[1-3]",
        }
    ),
    "offsets": dated("2026-03-01T05:00:00+01:00", "2026-03-14 09:30:00 -0700"),
    "no-zone": dated("2026-03-01 04:00:00", "2026/03/14 16:30"),
    "day-first": dated("01/03/2026 04:00", "14/03/2026 16:30"),
    "month-first": dated("3/1/26 4:00 AM", "3/14/26 4:30 PM"),
    "dotted": dated("01.03.2026 04:00:00", "14.03.2026 16:30", ";"),
    "words": dated("Sun Mar  1 05:00:00 CET 2026", "14 March 2026 16:30"),
    "epoch": dated("1772337600", "1773505800000"),
    "serial": dated("46082.1666666667", "46095.6875"),
    "date-and-time": saved(
        grid=[
            [*row, day]
            for row, day in zip(
                csv.reader(io.StringIO(dated("04:00", "16:30:00"))),
                ["Date", "2026-03-01", "2026-03-14"],
                strict=True,
            )
        ]
    ),
    "xlsx": as_workbook(CLEAN),
    "json-lines": as_json_lines(CLEAN),
    "json-list": json.dumps(list(csv.DictReader(io.StringIO(CLEAN))), indent=2),
}


@pytest.fixture(params=["small", "large"])
def any_size(request, monkeypatch):
    """Small tables take shortcuts, so each test also runs as if its table were large."""
    if request.param == "large":
        monkeypatch.setattr(plain, "MOST_ROWS", 0)
        monkeypatch.setattr(delimited, "_SMALL", 0)


@pytest.mark.usefixtures("any_size")
def test_a_clean_table_gives_base_units_tags_and_context():
    assert rows(CLEAN)[0] == Measurement(
        "théta",
        "nid42",
        datetime(2026, 3, 1, 4, tzinfo=UTC),
        "stream",
        "triad",
        3.441235e11,
        "B/s",
        "higher",
        {"threads": "1024", "page_size": "2MiB"},
        {"job": "81273", "note": "one, two"},
    )


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.usefixtures("any_size")
def test_a_table_saved_another_way_gives_the_same(way):
    assert rows(WAYS[way]) == rows(CLEAN)
    assert parsed(WAYS[way]).warnings == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("rows_before", [0, 9000])
def test_one_letter_beyond_ascii_is_read_rightly_wherever_it_stands(encoding, rows_before):
    text = f"{HEADER}\n" + "a,b,1,s\n" * rows_before + "a,b,2,µs\n"
    assert values(text.encode(encoding))[-1] == 2e-6


@pytest.mark.usefixtures("any_size")
def test_hints_fill_only_empty_cells():
    first, second = rows(CLEAN, machine="other", keys={"threads": "8", "rack": "r1"})
    assert (first.machine, first.tags["threads"], second.tags["threads"]) == ("théta", "1024", "8")
    assert first.context["rack"] == "r1"


@pytest.mark.usefixtures("any_size")
def test_the_header_may_hold_the_unit():
    assert values("benchmark,metric,Value (GB/s)\nstream,triad,2.5\n") == [2.5e9]


@pytest.mark.usefixtures("any_size")
def test_an_unknown_unit_is_kept_with_a_warning():
    table = parsed(f"{HEADER}\na,b,3,zones/fortnight\n")
    assert table.table.select("value", "unit").row(0) == (3, "zones/fortnight")
    assert table.warnings == [
        'the unit "zones/fortnight" is not known; its values are kept as given',
        '"b" will not be judged, since nothing tells which way is better; give '
        "--column b=result,higher or lower, or use nodegauge series correct",
    ]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("a,b,fast,s,,", 'the value "fast" is not a finite number'),
        ("a,b,NaN,s,,", "not a finite number"),
        ("a,b,1e308,PB/s,,", "not a finite number"),
        ("a,b,,s,,", "it has no value"),
        ("a,b,1", "the unit is missing"),
        (",b,1,s,,", "the benchmark is missing"),
        ("a,triad,1,GB,,", 'unit "GB" is a size, but triad is a rate; did you mean GB/s?'),
        ("a,b,1,s,2026-13-01,", "is not a time"),
        ("a,b,1,s,0001-01-01T00:00:00Z,", "is not a time between 1970 and 2200"),
        ("a,b,1,s,March,", "is not a time"),
        ("a,b,1,s,,n[3-1]", "is no range"),
        ("a,b,1,s,,n\x001", "holds a NUL"),
        ("a,b,1,s,," + "n" * 201, "over the limit of 200 characters"),
        ("a,b,1,5,s,,n1", "more cells than the header's 6"),
        ("#a,b,1,s,,", "it is a comment"),
    ],
)
@pytest.mark.usefixtures("any_size")
def test_a_bad_row_is_named_by_its_line_and_the_rest_is_kept(row, reason):
    for above, line in (("a,b,1,s,,\n\n", 5), ('"a\nb",b,1,s,,\n\n', 6)):
        table = parsed(f"title\n{HEADER},time,node\n{above}{row}\na,b,2,s,,\n")
        assert table.table["value"].to_list() == [1, 2]
        (warning,) = table.warnings
        assert warning.startswith(f"line {line} was left out: ")
        assert reason in warning


def test_a_merged_cell_counts_for_each_of_its_rows():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["machine", *HEADER.split(",")], *([name, "a", "b", 1, "s"] for name in "mno")):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(file)
    assert [one.machine for one in rows(file.getvalue())] == ["m", "m", "o"]


def test_warnings_stop_at_their_limit_and_count_the_rest():
    warnings = parsed(f"{HEADER}\na,b,1,s\n" + "a,b,x,s\n" * 500).warnings
    assert (len(warnings), warnings[-1]) == (limits.WARNINGS_PER_UPLOAD, "and 401 more warnings")


def test_a_broken_json_line_is_named():
    table = parsed(as_json_lines(CLEAN) + '\n{"metric": "tri')
    assert (table.count, table.warnings) == (2, ["line 4 was left out: it is no whole JSON object"])


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (
            dated("01/03/2026", "02/03/2026"),
            'line 2: the date "01/03/2026" may be day first or month first.*2026-03-01',
        ),
        (
            f"{HEADER},time\n"
            + "".join(f"a,b,1,s,{d}/2026\n" for d in ("13/01", "01/13", "02/03")),
            "line 4: the date",
        ),
        (
            f'{HEADER}\na,b,7,s\na,b,"1,234",s\n',
            'line 3: in the value "1,234".*decimals or thousands',
        ),
        (f'{HEADER}\na,b,"1,5",s\na,b,1.5,s\na,b,1.234,s\n', 'line 4: in the value "1.234"'),
        ("node,metric,value\nn1,a,1\n", "line 1: the table has no units.*--column value="),
        (f"{HEADER},rack,Rack\n", 'two columns are named "rack"'),
        (f'{HEADER}\na,"b,1,s\na,b,2,s\n', "line 2: a quote is opened"),
        (f'{HEADER}\na,"b,1,s\na,b,2,s\na,"b",3,s\n', "line 2: a quote is opened"),
        (f"{HEADER}\n", "holds no result"),
        (f"{HEADER}\na,b,x,s\n", "holds no result: line 2 was left out"),
    ],
    ids=range(10),
)
@pytest.mark.usefixtures("any_size")
def test_a_table_that_cannot_be_understood_is_refused_with_the_cell_and_the_fix(text, reason):
    with pytest.raises(Refused, match=reason):
        parsed(text)


def test_three_decimals_between_semicolons_are_decimals_with_a_warning():
    table = parsed("benchmark;metric;value;unit\na;b;35,172;s\n")
    assert table.table["value"].to_list() == [35.172]
    assert table.warnings[0].startswith('line 2: in the value "35,172"')


@pytest.mark.usefixtures("any_size")
def test_a_table_in_many_blocks_is_one_table(monkeypatch):
    monkeypatch.setattr(content, "BLOCK_BYTES", 70)
    monkeypatch.setattr(reading, "_ROWS_UNCOMPRESSED", 3)
    body = 'a;b;1.234;s;02/03/2026;"two\nlines"\n' * 8 + "a;b;x;s;;\na;b;0,5;s;13/03/2026;\n"
    table = parsed("benchmark;metric;value;unit;time;context.note\n" + body)
    assert len(list(table.batches())) > 3
    assert table.table["value"].to_list() == [1234] * 8 + [0.5]
    assert set(table.table["time"].dt.month()) == {3}
    assert table.warnings[0].startswith("line 18 was left out")
    assert table.head(5).equals(table.table.head(5))


@pytest.mark.parametrize(
    ("limit", "text", "reason"),
    [
        ("MEASUREMENTS_PER_UPLOAD", f"{HEADER}\n" + "a,b,1,s\n" * 4, "limit of 3 measurements"),
        (
            "NEW_SERIES_PER_UPLOAD",
            f"{HEADER},size\n" + "".join(f"a,b,1,s,{n}\n" for n in range(4)),
            "limit of 3 series",
        ),
        (
            "KEYS_PER_MEASUREMENT",
            f"{HEADER},c,d,e,f\na,b,1,s,1,1,1,1\n",
            "4 tags and context keys; the limit is 3",
        ),
        (
            "MEASUREMENTS_PER_UPLOAD",
            f"{HEADER},node\na,b,1,s,n[1-4]\n",
            "hostlists of this file add up",
        ),
    ],
    ids=range(4),
)
@pytest.mark.usefixtures("any_size")
def test_a_table_over_a_limit_is_refused_by_its_name(monkeypatch, limit, text, reason):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(Refused, match=reason):
        parsed(text)


@settings(max_examples=60)
@given(
    st.sampled_from(
        ["job", "boot_id", "peer", "device", "threads", "uptime", "level", "memory", "x"]
    ),
    st.data(),
)
def test_cells_that_skip_spelling_are_spelled_already(key, data):
    cell = data.draw(st.from_regex(keys.as_written(key), fullmatch=True))
    assert keys.member(key, "", True, cell) == keys_text({key: cell})[1:-1]


@settings(max_examples=80)
@given(
    st.tuples(
        *(
            st.sampled_from(choices)
            for choices in (
                ("m", "", "NA", "a b ", "é"),
                ("n1", "", "n[2-3],n1", "-", "n1 "),
                ("", "2026-03-01T04:00:00Z", "2026-03-01T04:00:00.5-07:00", "2026-03-01T04:00:00"),
                ("Stream", "a b"),
                ("triad", "Wall Time"),
                ("1.234", "-0.1", "3e-7", "7"),
                ("GB/s", "us", "MiB/s", "%", "odd"),
                ("", "2M", "2,048", "NA"),
                ("", "007", "1,000", 'a\\"b'),
            )
        )
    )
)
def test_the_shortcut_for_small_tables_changes_nothing(row):
    text = saved(grid=[f"machine,node,time,{HEADER},page_size,job".split(","), row])
    hints = {"machine": "h", "node": "h1", "keys": {"job": "1", "z": "2"}}
    quick = parsed(text, **hints)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plain, "MOST_ROWS", 0)
        slow = parsed(text, **hints)
    assert (quick.table.rows(), quick.warnings) == (slow.table.rows(), slow.warnings)


TEXT = st.text("ab1=+-@'\",;\t #é{}\\", min_size=1, max_size=6).map(str.strip).filter(bool)


@settings(max_examples=25, phases=[Phase.generate])
@given(
    st.floats(allow_nan=False, allow_infinity=False),
    st.dictionaries(
        st.sampled_from(["value", "date", "tag.a", "=x", "#", "host", "bios", "context.a"]) | TEXT,
        TEXT,
        max_size=4,
    ),
    TEXT.filter(lambda machine: machine != "-"),  # which stands for none
)
def test_an_export_reads_back_the_same(tmp_path_factory, value, written, machine):
    tags, context = sort_keys(written)
    when = datetime(2026, 3, 1, 4, 0, 0, 123456, tzinfo=UTC)
    original = [
        Measurement(machine, None, when, "=a", "@b", value, "1/s", "lower", tags, context, 0.25, 3)
    ]
    layout = export.ExportColumns(sorted(tags), sorted(context))
    table = b"".join(export.csv_pieces(layout, [original]))
    assert rows(table) == original
    folder = tmp_path_factory.mktemp("export")
    assert rows(export.write_parquet(layout, [original], folder).read_bytes()) == original
    for row in csv.reader(io.StringIO(table.decode("utf-8-sig"))):
        assert not any(cell.startswith(tuple("=+-@\t")) for cell in row[:5] + row[6:])

"""Cut, shuffled and corrupted files end in measurements or a refusal, never in anything else."""

import gzip
import io
import json
import random
import re
import tarfile
import zipfile

import polars as pl
import pytest

from nodegauge.model.errors import Refused
from nodegauge.model.measurements_table import TABLE_SCHEMA
from tests.formats.examples import OUTPUTS, parsed, values
from tests.formats.test_result_file import result_file, wrapped
from tests.formats.test_tables import CLEAN, as_json_lines, as_workbook

ROUNDS = 30
NASTY = [
    *(
        b"nan",
        b"-inf",
        b"1e999",
        b"1e-999",
        b"0",
        b"-1",
        b"9" * 400,
        b"1" * 5000,
        b"\x00",
        b"\xff\xfe",
    ),
    *(b"", b'"', b"[", b"{", b"null", b"[]", b"\n", b" ", b",", b"\\ud800", "٣²".encode(), b"."),
]


def archived(kind):
    file = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.out", OUTPUTS["stream"])
    elif kind == "tar":
        with tarfile.open(fileobj=file, mode="w") as archive:
            member = tarfile.TarInfo("a.out")
            member.size = len(OUTPUTS["stream"])
            archive.addfile(member, io.BytesIO(OUTPUTS["stream"]))
        return file.getvalue()[:2560]
    else:
        pl.read_csv(CLEAN.encode()).write_parquet(file)
    return file.getvalue()


FILES = OUTPUTS | {
    "csv-long": CLEAN.encode() + CLEAN.partition("\n")[2].encode() * 20,
    "csv": CLEAN.encode(),
    "csv-semicolons": b"time;benchmark;metric;value;unit\n13/02/2026 10:00;a;b;1.234,5;GB/s\n"
    b"01/02/2026;a;b;1,234;s\n",
    "jsonl": as_json_lines(CLEAN).encode(),
    "xlsx": as_workbook(CLEAN),
    "result": result_file().encode(),
    "wrapped": wrapped().encode(),
    "gzip": gzip.compress(OUTPUTS["stream"], mtime=0),
    **{kind: archived(kind) for kind in ("zip", "tar", "parquet")},
}


def mutated(data, chance):
    lines = data.split(b"\n")
    at = chance.randrange(len(data))
    match chance.randrange(6):
        case 0:
            return data[at:]
        case 1:
            chance.shuffle(lines)
        case 2:
            lines = [chance.choice(lines) if chance.random() < 0.2 else line for line in lines]
        case 3:
            return data[:at] + bytes([chance.randrange(256)]) + data[at + 1 :]
        case 4:
            return data[:at] + chance.choice(NASTY) + data[at + chance.randrange(9) :]
        case 5:
            return re.sub(
                rb"\d[\d.]*",
                lambda n: chance.choice(NASTY) if chance.random() < 0.1 else n[0],
                data,
            )
    return b"\n".join(lines)


def check_is_storable(table):
    assert table.schema == TABLE_SCHEMA
    assert table["value"].is_finite().all(ignore_nulls=False)
    assert table["time"].dt.year().is_between(1970, 2199).all()
    for row in table.iter_rows(named=True):
        assert row["benchmark"] and row["metric"] and row["unit"] and row["better"]
        keys = json.loads(row["tags"]) | json.loads(row["context"])
        assert "\x00" not in "".join(map(str, [*row.values(), *keys, *keys.values()]))


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_gives_measurements_or_a_refusal(name):
    chance = random.Random(name)
    for _ in range(ROUNDS):
        try:
            reading = parsed(mutated(FILES[name], chance))
        except Refused as refusal:
            assert str(refusal).isprintable()
        else:
            check_is_storable(reading.table)


# These add up their parts or report the last row, so less of the file is another true figure.
SUMMING = {"meraculous": {10.25}, "cart3d": {1.5}, "gpu-burn": {540e9}}


@pytest.mark.parametrize("name", [*OUTPUTS, "csv", "jsonl"])
def test_a_file_cut_inside_a_number_never_gives_the_stump(name):
    data = FILES[name]
    whole = [*values(data), *SUMMING.get(name, ())]
    for cut in (match.end() for match in re.finditer(rb"[\d.eE+](?=[\d.eE+-])", data)):
        try:
            found = values(data[:cut])
        except Refused:
            continue
        if name == "babelstream-csv" and parsed(data[:cut]).format == "csv":
            continue  # its first lines are a whole table of anyone's, without a last line end
        assert set(found) <= set(whole) or found == pytest.approx(
            [min(whole, key=lambda true, value=value: abs(true - value)) for value in found]
        ), data[:cut][-80:]


@pytest.mark.parametrize(
    ("name", "end"),
    [
        ("stream", "Add:"),
        ("osu", "56.75"),
        ("imb", "# All"),
        ("hpl", "Finished"),
        ("epcc", "DYNAMIC 4 over"),
        ("smb", "all-start"),
        ("gpcnet", "Key Results"),
        ("mdtest", "Tree"),
        ("fio", "cpu"),
        ("berkeleygw", "- TOTAL"),
        ("ior-json", '"Finished"'),
        ("meraculous", "# Finished"),
        ("nekbone", "Av MFlops"),
        ("cart3d", "4.250"),
    ],
)
def test_a_cut_off_run_gives_what_is_whole_with_a_warning(name, end):
    reading = parsed(OUTPUTS[name].partition(end.encode())[0])
    assert any("cut off" in warning for warning in reading.warnings)

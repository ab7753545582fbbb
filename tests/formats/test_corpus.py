"""Real public files give the values that their manifest expects, however they were saved."""

import codecs
import csv
import json
import re

import pytest

from nodegauge.model.errors import Refused
from tests.formats.examples import parsed
from tests.programs import corpus

pytestmark = pytest.mark.corpus


def with_prefix(prefix):
    return lambda data: re.sub(rb"(?m)^(?!\Z)", prefix, data)


WAYS = {
    "as-published": lambda data: data,
    "crlf": lambda data: re.sub(rb"\r?\n", b"\r\n", data),
    "bom": lambda data: codecs.BOM_UTF8 + data,
    "srun": with_prefix(b"  0: "),
    "pdsh": with_prefix(b"nid00042: "),
    "open-mpi": with_prefix(b"[1,0]<stdout>:"),
}


def faults_of(entry, data):
    try:
        reading = parsed(data)
    except Refused as refusal:
        return [] if entry["reject"] else [f"refused: {refusal}"]
    if entry["reject"] and set(reading.table["metric"]) == {"failed_check"}:
        return []  # where its node is known, that it failed is kept
    if entry["reject"] or reading.format != entry["format"]:
        return [f"read as {reading.format}"]
    return [
        f"lacks {wanted['what']}"
        for wanted in entry["expect"]
        if pytest.approx(wanted["value"], rel=wanted.get("tolerance", 1e-5), abs=0)
        not in reading.table.filter(unit=wanted["unit"])["value"].to_list()
    ]


@pytest.mark.parametrize("way", WAYS)
def test_every_sample_is_recognized_and_gives_its_values(way):
    folder = corpus() / "samples"
    manifests = sorted(folder.glob("manifest-*.jsonl"))
    entries = [json.loads(line) for path in manifests for line in path.read_text().splitlines()]
    assert entries
    faults = {
        one["file"]: faults_of(one, WAYS[way]((folder / one["file"]).read_bytes()))
        for one in entries
    }
    assert {name: found for name, found in faults.items() if found} == {}


def test_every_fleet_table_is_read_whole():
    paths = [*sorted((corpus() / "fleets").glob("*.csv")), corpus() / "papers" / "published.csv"]
    assert len(paths) > 1
    for path in paths:
        with path.open(newline="") as file:
            written = list(csv.DictReader(file))
        reading = parsed(path.read_bytes())
        assert (reading.count, reading.warnings) == (len(written), []), path.name
        assert reading.table["node"].to_list() == [row.get("node") or None for row in written]
        assert reading.table["time"].null_count() == sum(not row.get("time") for row in written)

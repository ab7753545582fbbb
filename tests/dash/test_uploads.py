"""The page /uploads in a browser, on a service that starts empty."""

import shlex
import subprocess

import pytest
from playwright.sync_api import expect

from nodegauge_dash.uploading import labels
from nodegauge_dash.uploading.previews import DROPPED_BYTES
from tests.collect import running
from tests.dash.browser import Tab
from tests.formats.examples import OUTPUTS

expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def empty(lender):
    with lender.lend() as service:
        yield service


@pytest.fixture
def page(empty, browser):
    with Tab(browser, empty.url, empty.token) as tab:
        yield tab.open("/uploads")


def add(page, name, content):
    file = {"name": name, "mimeType": "text/plain", "buffer": content}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.locator("#previews")).to_contain_text(name)


def store(page, says):
    page.get_by_role("button", name="Store").click()
    expect(page.locator("#stored")).to_contain_text(says)


@pytest.mark.parametrize(
    ("typed", "pairs"),
    [
        ("a=1 b=2", ["a=1", "b=2"]),
        ("cpu=AMD EPYC 7742, threads=64", ["cpu=AMD EPYC 7742", "threads=64"]),
        ("memory mode=cache,sizes=1,2,4,", ["memory mode=cache", "sizes=1,2,4"]),
        (" ", []),
    ],
)
def test_tags_may_hold_spaces_and_be_typed_as_pages_print_them(typed, pairs):
    assert labels.pairs(typed) == pairs


def test_a_table_without_units_is_stored_once_its_columns_are_chosen(empty, page):
    add(page, "sweep.csv", b"box,triad,wave\nx1,201.5,a\nx2,140.2,b\n")
    expect(page.locator("#previews")).to_contain_text("needs its columns named")
    expect(page.get_by_role("button", name="Store")).to_be_disabled()
    page.get_by_label("Unit of triad").fill("GB/s")
    for column, use in (("box", "The node"), ("wave", "Context")):
        page.locator(f"input[aria-label='Use of {column}']").click()
        page.get_by_role("option", name=use, exact=True).click()
    expect(page.locator("#previews").get_by_role("cell", name="x2", exact=True)).to_be_visible()
    expect(page.locator("#previews")).to_contain_text("140 GB/s")
    page.locator("#upload-tag").fill("note=two words, threads=64")
    page.locator("#upload-machine").fill("chosen")
    store(page, "2 measurements")  # at once, before any preview of the last field
    found = empty.client.measurements(machine="chosen")
    assert sorted((m["node"], m["value"], m["context"], m["tags"]["note"]) for m in found) == [
        ("x1", 201.5e9, {"wave": "a"}, "two words"),
        ("x2", 140.2e9, {"wave": "b"}, "two words"),
    ]


def test_files_add_up_and_one_that_is_too_large_or_dated_ahead_is_said(empty, page):
    add(page, "first.out", OUTPUTS["stream"])
    add(page, "huge.csv", bytes(DROPPED_BYTES + 2**20))
    add(page, "second.out", OUTPUTS["hpl"])
    for text in ("first.out", "It has 21 MiB, and this page takes 20."):
        expect(page.locator("#previews")).to_contain_text(text)
    page.locator("#upload-machine").fill("several")
    page.locator("#upload-time").fill("2062-03-01 04:00")
    expect(page.locator("#previews")).to_contain_text("1 March 2062 is in the future")
    expect(page.get_by_role("button", name="Store")).to_be_disabled()
    page.locator("#upload-time").fill("")
    store(page, "second.out")
    names = [one["name"] for one in empty.client.items("/api/v1/uploads", machine="several")]
    assert sorted(names) == ["first.out", "second.out"]
    with page.expect_download() as download:
        page.get_by_role("link", name="first.out").click()
    assert download.value.suggested_filename == "first.out"
    assert download.value.path().read_bytes() == OUTPUTS["stream"]


def test_a_repeat_offers_its_labels_and_an_upload_is_relabelled_and_deleted(empty, page):
    def stored():
        found = empty.client.measurements(benchmark="mine")
        return [(one["machine"], one["tags"]) for one in found]

    body = b"node,benchmark,metric,value,unit\nn1,mine,rate,5,GB/s\n"
    empty.client.wait(empty.client.upload(body, name="mine.csv", machine="twice")["id"])
    add(page, "mine.csv", body)
    page.locator("#upload-machine").fill("twice")
    page.locator("#upload-tag").fill("stores=regular")
    store(page, "already stored")
    assert stored() == [("twice", {})]
    page.locator("#stored").get_by_role("button", name="Replace its labels").click()
    expect(page.get_by_text("1 measurement of twice.")).to_be_visible()
    assert stored() == [("twice", {"stores": "regular"})]

    row = page.get_by_role("row", name="mine.csv")
    expect(row).to_have_count(1)
    row.get_by_text("Relabel").click()
    expect(row.get_by_label("Tags")).to_have_value("stores=regular")
    row.get_by_label("Machine").fill("moved")
    row.get_by_role("button", name="Read again").click()
    expect(row.get_by_role("cell", name="moved", exact=True)).to_be_visible()
    assert stored() == [("moved", {"stores": "regular"})]
    row.get_by_text("Delete", exact=True).click()
    row.get_by_role("button", name="Delete it and its 1 measurement").click()
    expect(row).to_have_count(0)
    assert stored() == []


def test_both_commands_work_as_pasted(empty, page, tmp_path):
    page.locator("#upload-machine").fill("pasted one")
    expect(page.locator("pre").last).to_contain_text("pasted one")
    assert page.locator("pre").last.bounding_box()["width"] > 400
    with page.expect_download() as download:
        page.get_by_role("link", name="nodegauge-collect").click()
    download.value.save_as(tmp_path / download.value.suggested_filename)
    (tmp_path / "stream.out").write_bytes(OUTPUTS["stream-fortran"])
    # In place of Slurm: run the task here, and briefly.
    srun = f'srun() {{ shift; "$@" {shlex.join(running.BRIEFLY)} --spool spool; }}\n'
    environment = running.environment(NODEGAUGE_TOKEN=empty.token, PYTHONPATH="")
    for command in page.locator("pre").all_inner_texts():
        subprocess.run(["bash", "-ec", srun + command], cwd=tmp_path, env=environment, check=True)
    empty.settle()
    sent = empty.client.items("/api/v1/uploads", machine="pasted one")
    assert sorted(one["format"] for one in sent) == ["nodegauge", "stream"]

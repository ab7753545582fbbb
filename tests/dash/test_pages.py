"""What the pages say, without a browser."""

import csv
import io
import shlex
from urllib.parse import urlencode

import plotly.graph_objects as go
import pytest

from nodegauge_dash.page import all_pages
from nodegauge_dash.presets import PRESETS
from tests.dash.callbacks import Viewer, figures, of_class, texts, walk
from tests.dash.sites import ODD, ODD_NODE

ANSWERING = [
    path for path, page in all_pages().items() if page.section not in ("Data", "Operations")
]


def drawn(viewer, path):
    """A page that did not fail, and whose figures Plotly accepts."""
    page = viewer.page(path)
    assert "could not be drawn" not in texts(page), (path, texts(page))
    for figure in figures(page).values():
        go.Figure({"data": figure["data"], "layout": figure["layout"] | {"template": None}})
    return page


def answer(page):
    return texts(of_class(page, "answer"))


def download(viewer, page, chart):
    [address] = [one["href"] for one in walk(page) if f"chart={chart}" in str(one.get("href"))]
    text = viewer.http.get(address).raise_for_status().content.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize("path", ANSWERING)
def test_a_page_opens_with_an_answer_and_a_chart_that_downloads(admin, path):
    page = drawn(admin, path)
    assert answer(page)
    for chart in figures(page) or pytest.fail("no chart"):
        assert download(admin, page, chart)


@pytest.mark.parametrize("path", ANSWERING)
def test_without_results_a_page_says_what_to_do(site, path):
    page = drawn(Viewer(site.url, site.new_token("read", "nowhere")), path)
    assert "upload" in texts(of_class(page, "empty")).lower()


def test_a_single_result_is_shown_and_not_called_healthy(site):
    viewer = Viewer(site.url, site.new_token("read", "single"))
    said = {path: answer(drawn(viewer, path)) for path in ANSWERING}
    assert "42.5 GB/s" in said["/variability"]
    assert "no results in cache mode" in said["/cache-mode"]
    assert "It is unknown how n1 is" in said["/node"]
    assert not of_class(drawn(viewer, "/"), "tone-good")


def test_variability_gives_each_machine_and_series_a_marked_row(admin):
    rows = download(admin, drawn(admin, "/variability"), "distributions")
    origins = {row["machine"]: row["origin"] for row in rows}
    assert (origins["single"], origins["simulated-gpu"], origins["theta"]) == (
        "",
        "simulated",
        "published",
    )
    assert len({(row["machine"], row["tags"]) for row in rows}) == len(rows)
    cached = download(admin, drawn(admin, "/variability?tag=memory_mode=Cache"), "distributions")
    assert all("memory_mode=cache" in row["tags"] for row in cached)
    assert 0 < len(cached) < len(rows)


def test_the_headline_pages_work_on_a_sites_own_benchmarks(admin):
    assert "25% less than in flat mode" in answer(drawn(admin, "/cache-mode?machine=site"))
    page = drawn(admin, "/contention?machine=site")
    assert "congested" in answer(page)
    assert [shape["x0"][:10] for shape in figures(page)["probe"]["layout"]["shapes"]] == [
        "2026-03-10"
    ]


def test_every_preset_draws_its_figure(admin):
    [chips] = of_class(drawn(admin, "/explore"), "chips")
    links = {texts(one): one["props"]["href"] for one in chips["props"]["children"]}
    assert list(links) == [preset.title for preset in PRESETS]
    pages = {title: drawn(admin, address) for title, address in links.items()}
    assert all(figures(page) for page in pages.values())
    for title, words in {
        "Bandwidth by message size": "half of that",
        "Ranks × threads": "worst split",
        "Scaling against the ideal": "of ideal",
        "OpenMP overhead": "√threads",
        "I/O against frequency": "per GHz",
        "Work per watt": "/W",
    }.items():
        assert words in answer(pages[title])


def test_every_kind_of_finding_has_a_chart_for_evidence(site, admin):
    kinds = {one["kind"]: one["id"] for one in site.client.findings()}
    assert len(kinds) >= 8
    for kind, finding in kinds.items():
        page = drawn(admin, f"/findings?id={finding}")
        # No result shows that a node is unlike its class.
        assert "Diagnosis: " in texts(page) if kind == "odd-node" else "evidence" in figures(page)


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("machine=simulated-manycore&by=tag", "memory_mode=cache"),
        ("machine=simulated-cluster&by=time", "simulated-cluster after"),
        ("machine=single&against=theta", "the tags differ"),
    ],
)
def test_configurations_periods_and_machines_are_compared(admin, query, words):
    assert words in answer(drawn(admin, f"/compare?{query}"))


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("/variability?since=soon", "is not a time"),
        ("/variability?tag=cache", "is not KEY=VALUE"),
        ("/variability?tag=threads=9999", "No results match"),
        ("/variability?machine=gone", "no results of gone"),
        ("/findings?id=..", "no such"),
        ("/node?machine=single&node=gone", "gone has no results"),
        ("/job?job=gone", "cannot be explained"),
        ("/explore?benchmark=stream&metric=triad&x=gone", "No results match"),
        ("/gone", "no such page"),
    ],
)
def test_a_wrong_address_is_explained(admin, path, words):
    assert words in texts(of_class(admin.page(path), "empty"))


def test_odd_names_stay_text_in_figures_spreadsheets_and_commands(admin):
    query = urlencode({"machine": ODD})
    for path in ANSWERING:
        page = drawn(admin, f"{path}?{query}" + "&by=tag" * (path == "/compare"))
        # No paper measured this machine's benchmark.
        assert figures(page) or path == "/papers", f"no chart on {path}"
        for chart, figure in figures(page).items():
            # Neither of these two is shown.
            traces = [trace | {"customdata": None, "meta": None} for trace in figure["data"]]
            shown = str([traces, figure["layout"]])
            assert not any(
                markup in shown for markup in ("<img", "<i>", "<u>", "<s>", "<b>bold", "%{x}")
            )
            cells = [cell for row in download(admin, page, chart) for cell in row.values()]
            assert not any(cell.startswith(("=", "@")) for cell in cells)
    nodes = download(admin, drawn(admin, f"/?{query}"), "nodes")
    assert f"'{ODD_NODE}" in [row["node"] for row in nodes]
    commands = [
        texts(one) for one in walk(drawn(admin, f"/uploads?{query}")) if one.get("type") == "Pre"
    ]
    assert shlex.split(commands[1])[-1] == f"--machine={ODD}"

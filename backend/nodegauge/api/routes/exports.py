"""Measurements as one file."""

import threading
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from sqlalchemy import Engine

from nodegauge.api.filters import Selected
from nodegauge.api.service import Db, TheService
from nodegauge.formats import export
from nodegauge.model import limits
from nodegauge.model.measurement import Measurement
from nodegauge.model.selection import Selection
from nodegauge.store.results import exports, measurements

router = APIRouter(tags=["measurements"])

# A reader who stops keeps a page in memory.
_ROWS_PER_PAGE = 2000
# Joining the pages takes tens of megabytes.
_PARQUET_WRITERS = threading.Semaphore(2)
_MEDIA = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}
_FILE = {"schema": {"type": "string", "format": "binary"}}


def _pages(
    engine: Engine, selection: Selection, keys: export.ExportColumns
) -> Iterator[list[Measurement]]:
    """A connection for each page, so that a slow reader holds none."""
    after = None
    while True:
        with engine.connect() as connection:
            rows = measurements.page(connection, selection, after, _ROWS_PER_PAGE)
        # A row that arrived since the header was written may have a key without a column.
        tags, context = set(keys.tags), set(keys.context)
        yield [row for _, row in rows if row.tags.keys() <= tags and row.context.keys() <= context]
        if len(rows) < _ROWS_PER_PAGE:
            return
        after = rows[-1][0]


def _parquet_pieces(
    layout: export.ExportColumns, pages: Iterator[list[Measurement]]
) -> Iterator[bytes]:
    with _PARQUET_WRITERS, TemporaryDirectory(prefix="nodegauge-export-") as folder:
        file = export.write_parquet(layout, pages, Path(folder)).open("rb")
    with file:  # it has no name now, so a reader who leaves leaves nothing behind
        while piece := file.read(limits.MIB):
            yield piece


@router.get(
    "/exports",
    response_class=Response,
    responses={200: {"content": dict.fromkeys(_MEDIA.values(), _FILE)}},
)
def export_measurements(
    selection: Selected, db: Db, service: TheService, format: Literal["csv", "parquet"] = "csv"
) -> Response:
    """The measurements that /measurements lists, as a table that can be uploaded again."""
    layout = export.ExportColumns(*exports.used_keys(db, selection))
    pages = _pages(service.engine, selection, layout)
    return StreamingResponse(
        export.csv_pieces(layout, pages) if format == "csv" else _parquet_pieces(layout, pages),
        media_type=_MEDIA[format],
        headers={"Content-Disposition": f'attachment; filename="measurements.{format}"'},
    )

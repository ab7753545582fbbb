"""Sections of blocks as one HTML file that needs neither server nor network."""

import base64
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

import jinja2
from markupsafe import Markup

from nodegauge import __version__
from nodegauge_dash import words
from nodegauge_dash.page import Block
from nodegauge_dash.report.static import Printer
from nodegauge_dash.shell import PLOTLY

_HERE = Path(__file__).parent
_ASSETS = _HERE.parent / "assets"


def _style() -> str:
    sheets = [*(_ASSETS / name for name in ("theme.css", "blocks.css")), _HERE / "report.css"]
    font = base64.b64encode((_ASSETS / "vendor/inter.woff2").read_bytes()).decode()
    text = "\n".join(sheet.read_text(encoding="utf-8") for sheet in sheets)
    return text.replace("vendor/inter.woff2", f"data:font/woff2;base64,{font}")


def write_paper(
    template: str, title: str, sections: Iterable[tuple[str, Block]], **values: object
) -> str:
    """`template` extends paper.html, and gets the `values`. An empty section is left out."""
    printer = Printer()
    printed = [(heading, printer.print(content)) for heading, content in sections if content]
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(_HERE), autoescape=True)
    return environment.get_template(template).render(
        title=title,
        written=words.moment(datetime.now(UTC)),
        version=__version__,
        sections=printed,
        figures=printer.figures,
        style=Markup(_style()),
        plotly=Markup((_ASSETS / PLOTLY).read_text(encoding="utf-8")),
        **values,
    )

"""What surrounds every page: the menu, the theme, and the places that callbacks fill."""

from itertools import groupby
from pathlib import Path

import dash_mantine_components as dmc
from dash import dcc, html

from nodegauge_dash.blocks import attributes, icon
from nodegauge_dash.page import Block, all_pages

PLOTLY = "vendor/plotly-cartesian-4.1.1.min.js"
START = (Path(__file__).parent / "assets/start.js").read_text(encoding="utf-8")

INDEX = """<!DOCTYPE html>
<html lang="en">
<head>{%metas%}<title>{%title%}</title>
<script data-prefix="PREFIX" data-plotly="PREFIX/assets/PLOTLY">START</script>{%css%}
<link rel="icon" type="image/svg+xml" href="PREFIX/assets/logo.svg">
<link rel="preload" as="font" crossorigin href="PREFIX/assets/vendor/inter.woff2">
</head>
<body>{%app_entry%}<noscript>This dashboard needs JavaScript.</noscript>
{%config%}{%scripts%}{%renderer%}
</body>
</html>""".replace("PLOTLY", PLOTLY).replace("START", START)

_THEME = {
    "fontFamily": "Inter, system-ui, sans-serif",
    "defaultRadius": "md",
    "primaryColor": "blue",
    "primaryShade": 8,  # the lightest on which white text has enough contrast
    "respectReducedMotion": True,
}


def waiting() -> Block:
    return html.Div("Loading…", className="waiting", role="status")


def _menu(prefix: str) -> list[Block]:
    entries: list[Block] = []
    for section, members in groupby(all_pages().values(), lambda page: page.section):
        entries.append(html.P(section, className="section"))
        entries += [
            dcc.Link([icon(page.icon), page.title], href=prefix + page.path) for page in members
        ]
    return entries


def layout(prefix: str) -> Block:
    """The same for every viewer, and free of data."""
    toggle = dmc.ColorSchemeToggle(
        lightIcon=icon("sun"),
        darkIcon=icon("moon"),
        variant="default",
        size="md",
        **attributes(aria_label="Switch between light and dark"),
    )
    brand: list[Block] = [html.Img(src=f"{prefix}/assets/logo.svg", alt=""), "nodegauge"]
    side = html.Aside(
        [
            dcc.Link(brand, href=f"{prefix}/", className="brand"),
            html.Nav(_menu(prefix), id="menu", **attributes(aria_label="Pages")),
            html.Div([html.Div(id="viewer"), toggle], className="side-foot"),
        ],
        className="side",
    )
    main = html.Main(
        [
            html.P(id="stale", role="alert"),
            html.Div(
                [html.Span(id="drawn-at"), html.Button("Renew", id="renew", className="tool")],
                className="freshness",
            ),
            html.Div(waiting(), id="page", className="grid"),
            html.Div(id="details", className="grid"),
        ],
        id="main",
        tabIndex=-1,
    )
    return dmc.MantineProvider(
        [
            html.A("Skip to the page", href="#main", className="skip"),
            side,
            main,
            dmc.NotificationContainer(id="notices", position="bottom-right"),
            dmc.Modal(
                html.Div(id="dialog-content"),
                id="dialog",
                size="lg",
                centered=True,
                closeOnClickOutside=False,  # it may show a secret that cannot be shown again
                closeButtonProps={"aria-label": "Close"},
            ),
            html.Div(dcc.Graph(), id="warm-up", hidden=True),
            dcc.Location(id="address", refresh=False),
            dcc.Store(id="drawn"),  # the address on the screen, once its answer is there
            dcc.Store(id="redraw"),
            dcc.Store(id="submitted"),
            dcc.Store(id="acted"),  # what came of it
        ],
        theme=_THEME,
        defaultColorScheme="auto",
    )

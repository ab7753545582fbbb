"""The Python side of assets/fields.js: a form's field whose text outlasts a redraw."""

from typing import Any, Literal

from dash.development.base_component import Component


class Field(Component):
    """`form` names the form that it belongs to; `controls` sets it."""

    _namespace = "nodegauge_fields"
    _type = "Field"
    form: str

    def __init__(
        self, kind: Literal["text", "lines", "menu", "check"], label: str, name: str, **more: Any
    ) -> None:
        given = {"kind": kind, "label": label, "name": name, "form": "", "value": ""} | more
        self._prop_names = self.available_properties = list(given)
        self._valid_wildcard_attributes = self.available_wildcard_properties = []
        super().__init__(**given)  # type: ignore[no-untyped-call]

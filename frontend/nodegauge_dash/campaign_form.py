"""The form that makes and changes a campaign. Settings that it does not show are kept."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from dash import html

from nodegauge.model.campaign import SITE_SUITE, OfferedSuite
from nodegauge.model.errors import Refused, quoted
from nodegauge_dash import blocks, controls
from nodegauge_dash.page import Block
from nodegauge_dash.visit import Visit

Definition = dict[str, Any]  # the fields of a campaign file


@dataclass(frozen=True, slots=True)
class FormField:
    key: str  # as in the campaign file, with a dot after a section
    label: str
    hint: str = ""
    width: int = 150
    kind: Literal["text", "check", "words", "periods", "sweep", "percent"] = "text"


_SECTIONS = {
    "What and when": (
        FormField("name", "Name", "weekly"),
        FormField("machine", "Machine"),
        FormField("suite", "Suite"),
        FormField("every", "Every", "empty for once", 110),
        FormField("cron", "Or at (cron)", "0 2 * * SAT", 120),
        FormField("max_jobs", "Most jobs", "", 80),
        FormField("nodes", "Nodes", "all, or nid[001-064]"),
        FormField("partition", "Partition", "any", 110),
    ),
    "Alerts": (
        FormField("notify.email", "Mail to", "ops@example.org, …", 260, "words"),
        FormField("notify.webhook", "Webhook", "https://chat.example.org/hooks/KEY", 280),
        FormField("notify.silent_after", "Agent silent for", "1h", 110),
        FormField("notify.stalled_after", "No result for", "1d", 110),
        FormField("notify.digest", "Send a weekly digest", kind="check"),
    ),
    "Remedies": (
        FormField("remedies.drain", "Drain slow nodes", kind="check"),
        FormField("remedies.reboot", "Reboot for page conflicts", kind="check"),
        FormField("remedies.dry_run", "Only log what it would do", kind="check"),
        FormField("remedies.max_share", "Most nodes out (%)", "2", 130, "percent"),
        FormField("remedies.retest_every", "Retest drained every", "1h", 130),
    ),
    "Limits and sweeps": (
        FormField("time_zone", "Time zone", "UTC", 130),
        FormField("quiet", "Quiet periods", "Mon-Fri 08:00-18:00; Sun", 220, "periods"),
        FormField("nodes_per_job", "Nodes per job", "1", 100),
        FormField("time_limit", "Time limit", "by suite", 100),
        FormField("max_node_hours", "Most node-hours", "no limit", 120),
        FormField("kernels", "Only the kernels", "stream, dgemm", 170, "words"),
        FormField("sweep", "Sweep", "threads=1,4 memory_mode=flat,cache", 290, "sweep"),
        FormField("reboot_for_modes", "Reboot into each memory mode", kind="check"),
    ),
}
_SETTINGS = [setting for section in _SECTIONS.values() for setting in section]


def _holder(definition: Definition, key: str) -> tuple[Definition, str]:
    section, _, name = key.rpartition(".")
    return definition.setdefault(section, {}) if section else definition, name


def _written(setting: FormField, value: Any) -> str:
    if value is None:
        return ""
    if setting.kind == "sweep":
        return " ".join(f"{key}={','.join(map(str, some))}" for key, some in value.items() if some)
    if setting.kind == "percent":
        return f"{value * 100:.10g}"
    if setting.kind in ("words", "periods"):
        return ("; " if setting.kind == "periods" else ", ").join(value)
    return str(value)


def _read(setting: FormField, text: str) -> object:
    if setting.kind == "check":
        return bool(text)
    if not (text := text.strip()):
        return None
    if setting.kind == "words":
        return text.replace(",", " ").replace(";", " ").split()
    if setting.kind == "periods":
        return [period.strip() for period in text.split(";") if period.strip()]
    if setting.kind == "sweep":
        pairs = [pair.partition("=") for pair in text.replace(", ", ",").split()]
        if not all(values for _, _, values in pairs):
            raise Refused(f"sweep: {quoted(text)} is no sweep; write it like {setting.hint}")
        return {key: values.split(",") for key, _, values in pairs}
    if setting.kind == "percent":
        try:
            if 0 <= (percent := float(text.rstrip("% "))) <= 100:
                return round(percent / 100, 12)
        except ValueError:
            pass
        raise Refused(f"{setting.label}: {quoted(text)} is no number from 0 to 100")
    return text


def _control(visit: Visit, setting: FormField, definition: Definition, is_new: bool) -> list[Block]:
    holder, name = _holder(definition, setting.key)
    value = holder.get(name)
    if setting.kind == "check":
        return [controls.check(setting.label, setting.key, bool(value))]
    if setting.key == "machine" and not is_new:
        return []
    if setting.key == "suite":
        own = value.removeprefix(SITE_SUITE) if value and value.startswith(SITE_SUITE) else None
        offered = visit.items(OfferedSuite, "/suites", machine=definition.get("machine"))
        suites = [(suite.name, suite.name) for suite in offered]
        return [
            controls.menu(
                setting.label, "suite", suites, "quick" if own else value or "quick", 120
            ),
            controls.field("Or the site's own", "site_suite", own, "its name", 120),
        ]
    text = _written(setting, value)
    return [controls.field(setting.label, setting.key, text, setting.hint, setting.width)]


def card(visit: Visit, definition: Definition, campaign_id: int | None) -> Block:
    is_new = campaign_id is None
    sections = [
        html.Fieldset(
            [
                html.Legend(title),
                *(c for one in some for c in _control(visit, one, definition, is_new)),
            ]
        )
        for title, some in _SECTIONS.items()
    ]
    buttons = blocks.row(
        controls.submit("Start" if is_new else "Save", primary=True),
        blocks.link("Cancel", visit.here(edit=None)) if visit.one("edit") else None,
    )
    return blocks.card(
        "New campaign" if is_new else f"Change {definition['name']} on {definition['machine']}",
        controls.action("save", *sections, buttons, id=campaign_id or ""),
        about="Drains and reboots also need the agent's config to allow them.",
    )


def filled(definition: Definition, fields: Mapping[str, str]) -> Definition:
    """The definition with what the form says."""
    for setting in _SETTINGS:
        if setting.key in fields:
            holder, name = _holder(definition, setting.key)
            holder[name] = _read(setting, fields[setting.key])
    if own := fields.get("site_suite", "").strip():
        definition["suite"] = SITE_SUITE + own.removeprefix(SITE_SUITE)
    if definition.get("every") and definition.get("cron"):
        raise Refused("fill in either Every or the cron schedule, and empty the other")
    return definition | {"once": not (definition.get("every") or definition.get("cron"))}


def in_its_words(refusal: str) -> str:
    """The API's refusal, with the form's labels for the file's keys."""
    labels = {setting.key: setting.label for setting in _SETTINGS}
    parts = []
    for part in refusal.split("; "):
        key, colon, rest = part.partition(": ")
        label = labels.get(key) or labels.get(key.rpartition(".")[0]) or key
        parts.append(label + colon + rest.replace("Field required", "fill it in"))
    return "; ".join(parts)

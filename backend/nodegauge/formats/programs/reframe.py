"""ReFrame's run reports and performance logs. A test is a benchmark; its parameters are tags."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from nodegauge.formats.clock import printed_time
from nodegauge.formats.documents import JsonValue, document
from nodegauge.formats.run import Keys, PrintedNumber, PrintedRun
from nodegauge.formats.section import Passage, Program, number
from nodegauge.model import hostlist
from nodegauge.model.errors import Refused

_REPORT = r'^\{\s{0,3}"(?:session_info|runs|restored_cases)"'
_HEADER = r"^(?=.*(?:job_completion_time|jobid|perf_var))(?=.*_unit\b).*_value[|,;]"
_OLD_LINE = r"^(?=.*(?:jobid=|reframe )).*[|,]ref="
_INFO = re.compile(
    r"(?P<name>.{1,900}?)(?: /[0-9a-f]{8})? "
    r"(?:@|on )(?P<system>[\w.-]+):(?P<partition>[\w.-]+)(?:\+| using )(?P<environment>\S+)"
)
_COUNTS = {
    "num_tasks": "ranks",
    "num_procs": "ranks",
    "num_nodes": "nodes",
    "num_tasks_per_node": "ranks_per_node",
    "num_cpus_per_task": "threads",
}
# The parameters that --distribute and --repeat add. They say where and when, not what.
_ADDED = re.compile(r"[.$](?:nid|part|repeat_no)")
_NO_VALUES = "it has no performance values"
_NOTHING = ("", "None", "null", "<undefined>")


def read(output: Passage) -> Iterator[PrintedRun]:
    for case in _cases(output):
        yield from _by_node(case)


def _cases(output: Passage) -> Iterator[PrintedRun]:
    for part in output.split(_REPORT):
        report = document(part)
        if report is None:
            yield PrintedRun("reframe", part.line, cut_off=True)
            continue
        for attempt in report["runs"]:
            yield from (_from_report(case, report, part.line) for case in attempt["testcases"])
    for log in output.split(_HEADER):
        yield from _from_columns(log)
    for line in output.split(_OLD_LINE):
        yield from _from_old_line(line)


def _described(fields: dict[str, str], line: int) -> PrintedRun:
    known = {key: value for key, value in fields.items() if value not in _NOTHING}
    if info := _INFO.match(known.get("info", "")):
        known = info.groupdict() | known
    title = known.get("display_name") or known.get("name") or known.get("info") or "reframe"
    name, *parameters = title.split(" %")
    system, _, partition = known.get("system:partition", known.get("system", "")).partition(":")
    pairs = {key: value for key, _, value in (each.partition("=") for each in parameters) if key}
    added = {key[1:]: pairs.pop(key) for key in list(pairs) if _ADDED.fullmatch(key)}
    name = name.partition(" ")[0]
    if "nid" in added and system:  # older versions of --distribute rename the test
        name = name.removesuffix(f"_{system}_{partition or known.get('partition')}")
    run = PrintedRun(name, line, None if system == "generic" else system, remote=True)
    run.time = printed_time(known.get("job_completion_time"))
    run.node = _hostlist(known.get("job_nodelist", "")) or _hostlist(added.get("nid", ""))
    run.keys = dict(pairs)
    run.keys |= {tag: known[key] for key, tag in _COUNTS.items() if key in known}
    run.tag(
        partition=partition or known.get("partition"),
        environment=known.get("environ") or known.get("environment"),
        job=known.get("jobid"),
    )
    # A case that missed its reference ran correctly, and is what we look for.
    if known.get("fail_phase", "performance") != "performance":
        run.failure = f"it failed in its {known['fail_phase']} phase"
        run.failed_check = run.failure if known["fail_phase"] == "sanity" else None
    run.note(result=known.get("result"))
    return run


def _hostlist(text: str) -> str:
    """A list of nodes as Slurm writes it, or as Python or JSON does."""
    return ",".join(re.findall(r"[\w.-](?:[\w.-]|\[[\d,-]{1,2000}\])*+", text))


def _add(
    run: PrintedRun,
    name: str | None,
    value: float | None,
    unit: str | None,
    reference: str | None = None,
    result: str | None = None,
) -> None:
    if name and value is not None:
        unit = "1" if unit is None or unit in _NOTHING else unit
        # A reference of 0 is ReFrame's way to have none.
        said = {
            "reference": f"{reference} {unit}".removesuffix(" 1") if number(reference) else None
        }
        said["result"] = None if result in _NOTHING else result
        keys: Keys = {f"context.{key}": text for key, text in said.items() if text}
        run.figures.append(PrintedNumber(name, value, unit, keys))


def _by_node(run: PrintedRun) -> Iterator[PrintedRun]:
    """A test of many nodes may name a variable after each of them."""
    try:
        nodes = set(hostlist.expand(run.node or ""))
    except Refused:
        nodes = set()
    own: dict[str, list[PrintedNumber]] = defaultdict(list)
    for figure in run.figures:
        words = re.split(r"[_:/ ]", figure.metric)
        node = next((word for word in words if word in nodes), "")
        metric = "_".join(word for word in words if word != node) or "value"
        own[node].append(replace(figure, metric=metric) if node else figure)
    shared, run.figures = bool(own.keys() - {""}), own.pop("", [])
    if run.figures or not shared:
        yield run
    sizeless = {key: value for key, value in run.keys.items() if key not in ("ranks", "nodes")}
    for node, figures in own.items():
        yield replace(run, node=node, figures=figures, keys=dict(sizeless), remarks=[])


def _from_report(case: JsonValue, report: JsonValue, line: int) -> PrintedRun:
    fields = {
        key: value.text or ""
        for scope in (case["check_vars"], case)
        for key, value in scope.items()
    }
    nodes = case["job_nodelist"] or case["nodelist"]
    fields["job_nodelist"] = nodes.text or ",".join(node.text or "" for node in nodes)
    run = _described(fields, line)
    run.time = run.time or printed_time(report["session_info"]["time_start"].text)
    for variable in case["perfvars"]:
        name, unit, reference = (variable[key].text for key in ("name", "unit", "reference"))
        _add(run, name, variable["value"].number, unit, reference)
    for key, entry in case["perfvalues"].items():  # value, reference, lower, upper, unit, result
        _add(
            run, key.split(":", 2)[-1], entry[0].number, entry[4].text, entry[1].text, entry[5].text
        )
    run.failure = run.failure or (None if run.figures else _NO_VALUES)
    return run


def _from_columns(log: Passage) -> Iterator[PrintedRun]:
    header, *rows = log.text.split("\n")
    separator = max("|,;", key=header.count)
    columns = [column.removeprefix("check_") for column in header.split(separator)]
    for line, row in enumerate(rows, start=log.line + 1):
        cells = row.split(separator)
        if len(cells) != len(columns):
            if len(cells) > 2:
                problem = f"this row has {len(cells)} cells, and the header {len(columns)}"
                yield PrintedRun("reframe", line, failure=problem)
            continue
        fields = dict(zip(columns, cells, strict=True))
        run = _described(fields, line)
        run.cut_off = line == log.line + len(rows) and columns[-1].endswith(("_value", "_unit"))
        for column in () if run.cut_off else columns:
            name = column.removesuffix("_value")
            if name != column and f"{name}_unit" in fields:
                variable = fields.get("perf_var") if name == "perf" else name
                said = fields.get(f"{name}_ref"), fields.get(f"{name}_result")
                _add(run, variable, number(fields[column]), fields[f"{name}_unit"], *said)
        run.failure = run.failure or (None if run.figures or run.cut_off else _NO_VALUES)
        yield run


def _from_old_line(line: Passage) -> Iterator[PrintedRun]:
    """Before version 4: `name=value` stands before `ref=`, and the unit on either side of it."""
    text = line.text.partition("\n")[0]
    cells = text.split("|") if "|" in text else re.sub(r"\(l=[^()]*\)", "", text).split(",")
    at = next((index for index, cell in enumerate(cells) if cell.startswith("ref=")), 0)
    if at < 2:
        return
    unit_first = "=" not in cells[at - 1]
    name, _, value = cells[at - 1 - unit_first].rpartition("=")
    pairs = re.findall(r"[|,](jobid|num_\w{1,20})=([\w.-]+)", text)
    info = next((cell for cell in cells[1:at] if _INFO.match(cell)), cells[min(2, at - 2)])
    run = _described({"job_completion_time": cells[0], "info": info, **dict(pairs)}, line.line)
    unit = cells[at - 1] if unit_first else "".join(cells[at + 1 : at + 2])
    # Where the file ends in the unit, "MB" may be what is left of "MB/s".
    ends_in_unit = not unit_first and at + 2 >= len(cells) and "\n" not in line.text
    run.cut_off = ends_in_unit and not (unit.endswith("/s") or unit == "s")
    if not run.cut_off:
        _add(
            run, name, number(value), None if "=" in unit else unit, cells[at][4:].partition(" ")[0]
        )
    yield run


PROGRAM = Program("reframe", ('"session_info"', "_unit", "|ref=", ",ref="), read)

"""`dcgmi diag`, as a table or JSON: whether each test passed, and with -v or -j its figures."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from nodegauge.formats.documents import JsonValue, document
from nodegauge.formats.names import slug
from nodegauge.formats.run import PrintedNumber, PrintedRun
from nodegauge.formats.section import Passage, Program, number
from nodegauge.model.traits import FAILED_CHECK

_JSON = r'^\{\s{0,3}"(?:DCGM (?:GPU )?Diagnostic|Overall Result|iterations)"'
_TABLE = r"^\| Diagnostic \| Result \|"
_VERDICT = r"^\|[^|\n]{1,40}\| (?:(?:Pass|Fail) - (?:All|GPUs?:)|GPU\d+: (?:Pass|Fail))"
_ROW = r"^(?:\|([^|\n]{0,60})\|([^|\n]{0,200})\|$|[+|]-+ (\w+) -)"
# A table breaks its notes anywhere, even inside a number, so they are read without spaces.
_FIGURE = re.compile(
    r"(?:GPU(\d{1,3}))?(?:calculatedatapproximately([\d.]+)gigaflops"
    r"|(GPUtoHost|HosttoGPU|bidirectional)(bandwidth|latency):([\d.]+)(GB/s|us))"
)
_STATUS = re.compile(r"(?:GPU ?(\d+): )?(Pass|Fail|Skip|Warn)\b(.*)")
_DIRECTIONS = {"GPUtoHost": "from_device", "HosttoGPU": "to_device"}


@dataclass(slots=True)
class _Test:
    passed: bool = False
    failed: set[str] = field(default_factory=set)  # GPUs; "" where it does not say which
    notes: list[tuple[str, str]] = field(default_factory=list)  # with their GPU
    warning: str = ""


def read(output: Passage) -> Iterator[PrintedRun]:
    for part in output.split(_JSON):
        whole = document(part)
        if whole is None and "DCGM" in part.text:
            yield PrintedRun("dcgm", part.line, cut_off=True)
        for report in (whole, *whole["iterations"]) if whole else ():
            yield from _runs(_from_json(report), part)
    for table in output.split_with_lead(_TABLE):
        if table.find(rf"{_TABLE}|{_VERDICT}"):
            start = Passage(table.text, table.line_of(rf"{_TABLE}|{_VERDICT}"))
            yield from _runs(_from_table(table), start)


def _name(category: str | None, test: str | None) -> str:
    """Version 4 makes one test of the deployment checks, and says memory for GPU Memory."""
    return "software" if category == "Deployment" else slug(test or "").removeprefix("gpu_")


def _from_json(report: JsonValue) -> dict[str, _Test]:
    tests: dict[str, _Test] = {}
    body = report["DCGM Diagnostic"] or report["DCGM GPU Diagnostic"]
    for category in body["test_categories"]:
        for entry in category["tests"]:
            test = tests.setdefault(_name(category["category"].text, entry["name"].text), _Test())
            for result in (*entry["results"], entry["test_summary"]):
                gpus = result["gpu_id"].text or result["entity_id"].text or result["gpu_ids"].text
                status = (result["status"].text or "").lower()
                test.passed |= status == "pass"
                if status == "fail" and (gpus or not test.failed):
                    test.failed.update((gpus or "").split(","))
                    said = result["warnings"][0]["warning"] or result["warnings"][0]
                    test.warning = test.warning or said.text or result["warnings"].text or ""
                notes = (result["info"], *result["info"])
                test.notes += [(gpus or "", note.text) for note in notes if note.text]
    return tests


def _from_table(table: Passage) -> dict[str, _Test]:
    tests: dict[str, _Test] = {}
    test, category, label = _Test(), None, ""
    for row in table.each(_ROW):
        category, text = row[3] or category, (row[2] or "").strip()
        is_new = bool(row[1] and row[1].strip())
        label = row[1].strip() if is_new else label
        gpu = "".join(re.findall(r"GPU ?(\d+)", label)[:1])
        if label.startswith("Info"):
            earlier = "" if is_new or not test.notes else test.notes.pop()[1]
            test.notes.append((gpu, earlier + text))
        elif label.startswith(("Warning", "Error")):
            test.warning = test.warning or f"{text}..."
        elif label and (status := _STATUS.fullmatch(text)):
            test = tests.setdefault(_name(category, label), _Test())
            test.passed |= status[2] == "Pass"
            if status[2] == "Fail":
                named = set(re.findall(r"\d+", status[1] or status[3]))
                test.failed = (test.failed - {""} | named) or {""}
    return tests


def _runs(tests: dict[str, _Test], output: Passage) -> Iterator[PrintedRun]:
    for name, test in tests.items():
        run = PrintedRun(f"dcgm-{name}".replace("_", "-").rstrip("-"), output.line)
        run.note(gpu_driver=output.word(r'Driver Version Detected[ "|:]{1,6}(\d[\d.]+\d)[ "]'))
        for gpu, note in test.notes if "" not in test.failed else ():
            for found in _FIGURE.finditer("".join(note.split())):
                if (device := found[1] or gpu) not in test.failed:
                    _add(run, found, device)
        if test.passed and not test.failed:
            run.figures.append(PrintedNumber(FAILED_CHECK, 0, "1"))
        if run.figures:
            yield run
        if test.failed:
            gpus = ", ".join(sorted(test.failed - {""}))
            said = [f"GPU {gpus} failed" if gpus else "it failed", test.warning[:160]]
            yield PrintedRun(run.benchmark, output.line, failed_check=": ".join(filter(None, said)))


def _add(run: PrintedRun, found: re.Match[str], device: str) -> None:
    if found[2]:
        run.add("flops", number(found[2]), "Gflop/s", device=device)
    else:
        metric = f"{_DIRECTIONS.get(found[3], found[3])}_{found[4]}"
        run.add(metric, number(found[5]), found[6], device=device)


PROGRAM = Program(
    "dcgm",
    (
        '"DCGM Diagnostic"',
        '"DCGM GPU Diagnostic"',
        "| Diagnostic | Result |",
        "| Pass - ",
        "| Fail - ",
        "| GPU0: ",
    ),
    read,
    resource="gpu",
    one_node=True,
)

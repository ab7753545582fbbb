"""fio 1 to 3, as text, JSON or terse lines: rates and latencies per job and direction."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime

from nodegauge.formats.clock import printed_time
from nodegauge.formats.documents import JsonValue, document
from nodegauge.formats.run import Keys, PrintedRun
from nodegauge.formats.section import Passage, Program, number

_JSON = r'^\{\s{0,3}"(?:fio version|client_stats|disk_util)"'
_PLAN = r"^(?:<[\w.-]{1,100}> )?(.{1,200}?): \(g=\d+\): rw=(\w+), bs=(?:\(R\) )?([\d.]+\w*)-.*"
_JOB = r"^(.{1,200}?): \(groupid=\d+, jobs=<I>\): err= ?(\d+)(.*)"
_DIRECTION = r"^(read|write|trim|mixed) ?: (?:IOPS|io)="
_RATE = r"<N> ?(\w{0,2}(?:B|bit)/s)( \([\d.]+\wi)?"
_SIDES = ("read", "write", "trim", "mixed")
_TERSE = r"^([345]);fio-([^;\n]{1,60});([^;\n]{0,200});\d+;(\d+);(.*)"
# The cells of one direction, by the version of terse output. Reads come first, then writes.
_TERSE_CELLS = {"3": 41, "4": 41, "5": 47}
_SERVER = r"^hostname=([\w.-]+), be=|^<([\w.-]{1,100})> "
_ALL_CLIENTS = "All clients"
_WRONG_DATA = ("84", "92")  # EILSEQ on Linux and macOS, which a failed verify gives
_PREFIXES = {"": 0, "k": 1, "m": 2}


def read(output: Passage) -> Iterator[PrintedRun]:
    runs = list(_reported(output))
    yield from runs
    # A terse line says less than another form of the same job.
    known = {run.keys.get("workload") for run in runs}
    for part in output.split(_TERSE):
        if (row := part.find(_TERSE)) and row[3] not in known:
            yield _terse_job(row, part.line)


def _terse_job(row: re.Match[str], line: int) -> PrintedRun:
    run = PrintedRun("file-io", line)
    run.tag(workload=row[3])
    run.note(version=row[2])
    cells, width = row[5].split(";"), _TERSE_CELLS[row[1]]
    run.cut_off = len(cells) <= 2 * width
    for name, side in (("read", cells[:width]), ("write", cells[width : 2 * width])):
        if run.cut_off or not number(side[0]):
            continue
        run.add(name, number(side[1]), "KiB/s")
        run.add(f"{name}_iops", number(side[2]), "1/s")
        run.add(f"{name}_latency", number(side[34]), "us")
        percentiles = dict(cell.partition("%=")[::2] for cell in side[12:32])
        run.add(f"{name}_latency_p99", number(percentiles.get("99.000000")), "us")
    _ended(run, row[3], row[4])
    return run


def _ended(run: PrintedRun, job: str | None, error: str, detail: str = "") -> None:
    if error.strip("0"):
        run.failure = f"the job {job} ended with error {error}{detail[:120]}"
        run.failed_check = run.failure if error in _WRONG_DATA else None


def _reported(output: Passage) -> Iterator[PrintedRun]:
    # With --status-interval a job reports again and again, and only its last report counts.
    reports: list[tuple[JsonValue, int]] = []
    for part in output.split(_JSON):
        # Messages on standard error land inside the document.
        report = document(Passage(re.sub(r"(?m)^fio: .*", "", part.text)))
        if report is None:
            yield PrintedRun("fio", part.line, cut_off=True)
            continue
        if reports and _continues(report, reports[-1][0]):
            reports.pop()
        reports.append((report, part.line))
    # --output-format=normal,json says everything twice.
    in_json = {printed_time(report["time"].text) for report, _ in reports} - {None}
    servers = {match[1] or match[2] for match in output.each(_SERVER)}
    for run in _from_text(output):
        # With --client even a report in JSON has the plans of its jobs above it.
        if run.time not in in_json and (run.figures or run.failure or not (servers and reports)):
            _of_servers(run, servers)
            yield run
    for report, line in reports:
        yield from _from_json(report, line)


def _of_servers(run: PrintedRun, servers: set[str]) -> None:
    """The text of --client does not say which server's report is which."""
    run.remote = bool(servers)
    if len(servers) == 1:
        run.ran_on(next(iter(servers)), alone=True)
    elif servers and run.figures:
        run.remarks.append("this run of fio has no node: only --output-format=json names it")


def _continues(report: JsonValue, earlier: JsonValue) -> bool:
    """Whether the first job has run for as much longer as the clock has moved."""

    def runtime(of: JsonValue) -> float:
        return max(of["jobs"][0][side]["runtime"].number or 0 for side in _SIDES)

    passed = (report["timestamp_ms"].number or 0) - (earlier["timestamp_ms"].number or 0)
    longer = runtime(report) - runtime(earlier)
    same_job = report["jobs"][0]["jobname"].text == earlier["jobs"][0]["jobname"].text
    return same_job and passed > 0 and longer > 0 and passed - longer < runtime(earlier) / 2


def _from_text(output: Passage) -> Iterator[PrintedRun]:
    plans: dict[str, Keys] = {}
    runs: dict[object, PrintedRun] = {}  # by launch, name and process
    groups: dict[str | None, list[PrintedRun]] = defaultdict(list)
    version = waiting = None
    launch = 0
    direct, above = False, output.until(_PLAN)
    for part in output.split(rf"{_PLAN}|{_JOB}|^Run status group \d+|^fio[- ]\d\S*$"):
        # The text does not say whether it bypassed the cache; an echoed command or job file may.
        if said := [*above.each(r"\bdirect=([01])\b|^(?:.{0,80}[ /])?fio(?= --?\w)")]:
            direct = said[-1][1] == "1"
        above = part
        if part.text.startswith(_ALL_CLIENTS):
            continue
        if plan := part.find(_PLAN):
            launch = waiting = waiting or part.line
            plans[plan[1]] = {
                "pattern": plan[2],
                "block_size": plan[3],
                "io_engine": part.word(r"ioengine=([\w.-]+)"),
                "io_depth": part.count(r"iodepth=<I>"),
                "io_mode": "direct" if direct else None,
            }
        elif job := part.find(_JOB):
            process = part.word(r"\A.*?: pid=(\d+)") or part.line
            run = runs[launch, job[1], process] = _text_job(part, job)
            run.keys |= plans.get(job[1], {})
            run.note(version=version)
            groups[part.word(r"\(groupid=(\d+)")].append(run)
            waiting = None
        elif index := part.word(r"\ARun status group (\d+)"):
            if len(group := groups.pop(index, [])) != 1:
                runs[launch or part.line, index] = _text_total(part.until(r"^$"), group)
        else:
            version = part.word(r"^fio[- ](\S+)")
    yield from runs.values()
    if waiting:
        yield PrintedRun(
            "fio", waiting, failure=output.quote(r"^fio: .*(?:error|failed)"), cut_off=True
        )


def _text_job(part: Passage, job: re.Match[str]) -> PrintedRun:
    run = PrintedRun("file-io", part.line, time=printed_time(job[4].rpartition(": ")[2]))
    run.tag(workload=job[1], threads=job[2])
    _ended(run, job[1], job[3], job[4])
    for side in part.split(_DIRECTION):
        name = side.word(_DIRECTION) or ""
        if rate := side.find(rf"\A.*?(?:bw|BW)={_RATE}"):
            run.add(name, *_rate(rate[1], rate[2], decimal=bool(rate[3])))
        if count := side.find(r"\A.*?(?:iops|IOPS)=<N>([kKM]?) ?,"):
            scale = 1000 ** _PREFIXES[count[2].lower()]
            run.add(f"{name}_iops", (number(count[1]) or 0) * scale, "1/s")
        if latency := side.find(r"^lat \((\w+)\): min=[^\n]{1,60} avg= ?<N>,"):
            run.add(f"{name}_latency", number(latency[2]), latency[1])
        if unit := side.word(r"^c?lat percentiles \((\w+)\)"):
            run.add(f"{name}_latency_p99", side.number(r"99\.00th=\[ ?<N>\]"), unit)
    run.cut_off = not run.figures or not part.find(r"^cpu ?:")
    return run


def _rate(value: str, unit: str, decimal: bool) -> tuple[float | None, str]:
    """Before version 3, KB meant 1024 bytes. Since, a decimal rate has a binary one beside it."""
    is_old = not decimal and re.fullmatch(r"[KMGT](?:B|bit)/s", unit)
    return number(value), f"{unit[0]}i{unit[1:]}" if is_old else unit


def _text_total(status: Passage, group: list[PrintedRun]) -> PrintedRun:
    """The sum over jobs that were reported one by one."""
    first = group[0] if group else PrintedRun("file-io")
    run = PrintedRun("file-io", status.line, time=first.time, keys=dict(first.keys))
    run.tag(threads=len(group) or None)
    run.failure = next(filter(None, (job.failure for job in group)), None)
    for row in status.each(rf"^(READ|WRITE|TRIM|MIXED): (?:io=\S+ aggrb|bw)={_RATE}"):
        run.add(f"{row[1]}_total", *_rate(row[2], row[3], decimal=bool(row[4])))
    return run


def _from_json(report: JsonValue, line: int) -> Iterator[PrintedRun]:
    seconds = report["timestamp"].number
    time = datetime.fromtimestamp(seconds, UTC) if seconds and 0 < seconds < 2**32 else None
    groups: dict[object, list[PrintedRun]] = defaultdict(list)
    for job in (*report["jobs"], *report["client_stats"]):
        if job["jobname"].text == _ALL_CLIENTS:  # their sum, under the last one's name
            continue
        run = _json_job(job, report["global options"], line)
        run.time = time or printed_time(report["time"].text)
        run.note(version=(report["fio version"].text or "").removeprefix("fio-"))
        groups[job["groupid"].text, run.node, run.keys.get("workload")].append(run)
        yield run
    for jobs in groups.values():
        if len(jobs) > 1 and not any(job.failure for job in jobs):
            total = replace(jobs[0], keys=dict(jobs[0].keys), figures=[], remarks=[])
            total.tag(threads=len(jobs))
            for side in ("read", "write"):
                rates = [f.value for job in jobs for f in job.figures if f.metric == side]
                total.add(f"{side}_total", sum(rates), "B/s")
            yield total


def _json_job(job: JsonValue, defaults: JsonValue, line: int) -> PrintedRun:
    def option(*names: str) -> str | None:
        values = (scope[name].text for scope in (job["job options"], defaults) for name in names)
        return next(filter(None, values), None)

    run = PrintedRun("file-io", line, remote=bool(job["hostname"]))
    run.ran_on(job["hostname"].text, alone=True)
    direct = option("direct") in ("1", "true") or option("buffered") == "0"
    synced = option("sync") in ("1", "sync", "dsync")
    run.tag(
        workload=job["jobname"].text,
        pattern=option("rw", "readwrite"),
        block_size=option("bs", "blocksize"),
        io_engine=option("ioengine"),
        io_depth=option("iodepth"),
        threads=option("numjobs"),
        io_mode="direct" if direct else "sync" if synced else None,
    )
    for name in _SIDES:
        side = job[name]
        run.add(name, side["bw_bytes"].number or (side["bw"].number or 0) * 1024, "B/s")
        run.add(f"{name}_iops", side["iops"].number, "1/s")
        for suffix, unit in (("_ns", "ns"), ("", "us")):
            run.add(f"{name}_latency", side["lat" + suffix]["mean"].number, unit)
            tail = side["clat" + suffix]["percentile"]
            run.add(f"{name}_latency_p99", (tail["99.000000"] or tail["99.00"]).number, unit)
    if job["error"].number:
        _ended(run, job["jobname"].text, job["error"].text or "")
    elif not run.figures:
        run.failure = f"the job {job['jobname'].text} moved no data"
    return run


PROGRAM = Program(
    "fio",
    ("(groupid=", '"fio version"', "): rw=", "Run status group", ";fio-"),
    read,
    resource="storage",
    shares_names=True,
    one_node=True,
)

"""IOR 2.10 to 4, as text, JSON or CSV. Each iteration is a measurement."""

import re
from collections.abc import Iterator

from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_BANNER = r'^IOR-(\S+): MPI Coordinated Test|^\{\s{0,3}"Version": ?"(.{1,40}?)",\s{0,3}"Began"'
_TEST = r'^(?:Options|Summary):$|"Options": ?\{'
_OVERVIEW = r'^Summary of all tests|"summary": ?\['
_OPTION = r'^([a-z][a-zA-Z ]{1,24}?) ?[=:] ?(.*)|"([a-z][a-zA-Z ]{1,24})": ?"?([^",\n]*)'
_FAILED = r"(?i)incorrect data on (?:write|read)|data check error|error comparing buf|FAILED comp"
_DIRECT = (
    r"""^"?Command line[^:\n]{0,8}: .*[ '](?:-B|--posix\.odirect|(?:-O ?)?useO_DIRECT=1)\b"""
    r'|^"?useO_DIRECT"? ?[=:] ?1'
)
_CRASHED = r"^(?:ior )?ERROR\b|^\*\* error \*\*|MPI_ABORT"
_BENCHMARKS = {"mpiio": "mpi-io", "hdf5": "hdf5"}
# An iteration's columns, in text and CSV and in JSON. They change with the version.
_COLUMNS = {
    **dict.fromkeys(("bw(MiB/s)", "bw(MB/s)", "bwMiB"), "rate"),
    **dict.fromkeys(("IOPS", "iops"), "iops"),
    **dict.fromkeys(("Latency(s)", "Latency", "latency"), "latency"),
    **dict.fromkeys(("total(s)", "totalTime"), "time"),
}


def read(output: Passage) -> Iterator[PrintedRun]:
    for launch in output.split_with_lead(_BANNER):
        version = launch.word(_BANNER)
        host = launch.word(r'^"?Machine"? ?: "?\S+ ([\w.-]+)')
        time = launch.time(r'^"?(?:Run began|Began)"? ?: "?([^"\n]*)')
        is_open_json = launch.text.startswith("{") and '"Finished"' not in launch.text
        tests = list(launch.split(_TEST)) or [launch]
        for test in tests:
            own = test.until(_OVERVIEW)
            run = _described(own, host)
            run.time, run.failed_check = time, own.quote(_FAILED)
            run.note(version=version)
            if launch.find(_DIRECT):
                run.tag(
                    io_mode="-".join(filter(None, (str(run.keys.get("io_mode", "")), "direct")))
                )
            if not test.find(_TEST):
                run.line = test.line_of(rf"{_BANNER}|^access[ ,]bw|^Max (?:Write|Read)")
            for access in ("write", "read"):
                # The overview at the end lists all tests of a script together.
                _add(run, access, own, test if len(tests) == 1 else own)
            crashed = own.quote(_CRASHED)
            run.failure = None if run.figures else crashed
            run.cut_off = not run.figures or bool(crashed) or is_open_json
            if run.figures or version:
                yield run


def _described(test: Passage, host: str | None) -> PrintedRun:
    options: dict[str, str] = {}
    for row in test.each(_OPTION):
        options.setdefault(row[1] or row[3], row[2] or row[4] or "")
    api = options.get("api", "").partition(" ")[0].lower()
    run = PrintedRun(_BENCHMARKS.get(api, "file-io"), test.line)
    ranks = test.count(r'^clients = <I>|^"?tasks"? ?: <I>')
    per_node = test.count(r'^clients = \d+ \(<I> per node|^"?clients per node"? ?: <I>')
    nodes = options.get("nodes") or (str(-(-ranks // per_node)) if ranks and per_node else None)
    access = options.get("access", "")
    collective = "collective" in access + options.get("type", "")
    run.tag(
        api=None if api in _BENCHMARKS else api,
        ranks=ranks,
        nodes=nodes,
        access=access and ("file-per-process" if "per-process" in access else "shared-file"),
        io_mode="collective" if collective else "independent" if api in _BENCHMARKS else None,
        pattern="random" if "random" in options.get("ordering in a file", "") else None,
        transfer_size=options.get("xfersize"),
        block_size=options.get("blocksize"),
        segments=options.get("segments"),
    )
    run.ran_on(host, alone=nodes == "1")
    return run


def _iterations(test: Passage, access: str) -> Iterator[dict[str, float | None]]:
    columns = re.split("[ ,]", test.word(r"^(access[ ,]bw\(Mi?B/s\).{0,300})") or "")
    for line in test.each(rf"^{access}[ ,]\d.*"):
        cells = re.split("[ ,]", line[0].removesuffix(" XXCEL"))
        if len(cells) == len(columns):
            yield _known(list(zip(columns, cells, strict=True)))
    # Piece by piece, since warnings land inside the JSON and some versions' is not valid.
    for entry in test.each(rf'"access": ?"{access}",([^{{}}]{{1,1000}})\}}'):
        yield _known(re.findall(r'"(\w+)": ?([^,\s]+)', entry[1]))


def _known(pairs: list[tuple[str, str]]) -> dict[str, float | None]:
    return {_COLUMNS[name]: number(cell) for name, cell in pairs if name in _COLUMNS}


def _add(run: PrintedRun, access: str, test: Passage, summary: Passage) -> None:
    iterations = [row for row in _iterations(test, access) if row.get("rate")]
    rates = [row["rate"] or 0.0 for row in iterations]
    table = next(summary.split(r"^Operation Max ?\(MiB\)"), Passage(""))
    totals = table.find(rf"^{access} <N> <N> <N> ")
    # The rows are rounded; the summary has the best one in full, and may be all there is.
    best = summary.number(rf"^Max {access.title()}: <N> MiB/sec") or (totals and number(totals[1]))
    if best and not rates:
        rates = [best]
    elif best and abs(best - max(rates)) <= 1:
        rates[rates.index(max(rates))] = best
    for rate in rates:
        run.add(access, rate, "MiB/s")
    if totals and totals[1] != totals[2]:
        run.add(f"{access}_mean", number(totals[3]), "MiB/s")
    elif len(rates) > 1 and summary.find(r'"bwMeanMIB"'):
        run.add(f"{access}_mean", sum(rates) / len(rates), "MiB/s")
    for row in iterations:
        for name, unit in (("iops", "1/s"), ("latency", "s"), ("time", "s")):
            run.add(f"{access}_{name}", row.get(name), unit)


PROGRAM = Program(
    "ior",
    ("MPI Coordinated Test", "bw(MiB/s)", "Max Write: ", "Max Read: ", '"Began"'),
    read,
    resource="storage",
    shares_names=True,
)

"""iperf3, as text or JSON, from either end: the rate over the whole test that was received."""

from collections.abc import Iterator
from datetime import UTC, datetime

from nodegauge.formats.documents import document
from nodegauge.formats.run import PrintedRun
from nodegauge.formats.section import Passage, Program, number

_BEGIN = r"^(?:Connecting to host|Accepted connection from) (\S+), port \d"
_JSON = r'^\{\s{0,3}"(?:start|end)": ?\{'
_TOTAL = (
    r"^\[ ?(\d+|SUM)\](?:\[([TR])X-([CS])\])? [\d.]+-[\d.]+ sec \S+ \w+ "
    r"<N> ([KMGT]?)(bits|Bytes)/sec(.{0,80})"
    r"(?: (sender|receiver)$|(?=\n.{0,8} Sent \d+ datagrams))"  # UDP had one line before 3.2
)


def read(output: Passage) -> Iterator[PrintedRun]:
    for part in output.split(_JSON):
        if '"connected"' in part.text:
            yield _from_json(part)
    for launch in output.split_with_lead(_BEGIN):
        for at, test in enumerate(launch.split_after(r"^iperf Done\.")):
            if test.find(_TOTAL) or (not at and test.find(_BEGIN)):
                yield _from_text(test)


def _from_text(test: Passage) -> PrintedRun:
    run = PrintedRun("iperf3", test.line_of(rf"{_BEGIN}|{_TOTAL}"))
    run.talked_to(test.word(_BEGIN))
    rows = list(test.each(_TOTAL))
    both_ways, is_server = any(row[2] for row in rows), bool(test.find(r"^Accepted connection"))
    sockets = {row[1] for row in (*rows, *test.each(r"^\[ ?(\d+)\] local "))} - {"SUM"}
    streams = len(sockets) // (2 if both_ways else 1)
    udp = bool(test.find(r"Lost/Total Datagrams"))
    run.tag(streams=streams or None, protocol="udp" if udp else None)
    # A server is not told of -R, but only a sender's intervals have these columns.
    is_reversed = bool(test.find(r"Retr Cwnd|Bitrate Total Data" if is_server else "^Reverse mode"))
    totals = [row for row in rows if row[1] == "SUM"] or (rows if streams == 1 else [])
    for row in totals:
        receives = row[2] == "R" if both_ways else is_server != is_reversed
        unit = f"{row[5]}bit/s" if row[6] == "bits" else f"{row[5]}{'i' * bool(row[5])}B/s"
        metric = "bandwidth" if row[8] == "receiver" else "sent_bandwidth"
        run.add(metric, number(row[4]), unit, direction=_direction(receives, both_ways))
    run.failure = None if run.figures else test.quote(r"^iperf3: (?:error|interrupt)")
    run.cut_off = not run.figures
    return run


def _direction(receives: bool, both_ways: bool) -> str | None:
    """As the node that printed it sees it. A plain client sends."""
    way = "in" if receives else "out"
    return f"{way}-of-both" if both_ways else way if receives else None


def _from_json(part: Passage) -> PrintedRun:
    report = document(part)
    run = PrintedRun("iperf3", part.line, cut_off=True)
    if not report:
        return run
    start, end = report["start"], report["end"]
    settings, seconds = start["test_start"], start["timestamp"]["timesecs"].number
    run.time = datetime.fromtimestamp(seconds, UTC) if seconds and 0 < seconds < 2**32 else None
    run.ran_on(Passage(start["system_info"].text or "").word(r"^\S+ (\S+) "), alone=True)
    run.talked_to(start["connecting_to"]["host"].text)
    udp = settings["protocol"].text == "UDP"
    run.tag(streams=f"{settings['num_streams'].number or 1:g}", protocol="udp" if udp else None)
    both_ways = bool(end["sum_received_bidir_reverse"])
    receives = bool(start["accepted_connection"]) != bool(settings["reverse"].number)
    for suffix, inward in (("", receives), ("_bidir_reverse", not receives)):
        sent = end[f"sum_sent{suffix}"] or end[f"sum{suffix}"]
        for metric, side in (("bandwidth", end[f"sum_received{suffix}"]), ("sent_bandwidth", sent)):
            direction = _direction(inward, both_ways)
            run.add(metric, side["bits_per_second"].number, "bit/s", direction=direction)
    run.failure, run.cut_off = report["error"].text, not run.figures
    return run


PROGRAM = Program(
    "iperf3",
    (" receiver", " sender", " datagrams", "Connecting to host ", '"connected":'),
    read,
    resource="network",
    one_node=True,
)

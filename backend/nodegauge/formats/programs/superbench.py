"""SuperBench's results-summary.jsonl, a node to a line, or one node's results-summary.json."""

import re
from collections.abc import Iterator
from functools import lru_cache

from nodegauge.formats.documents import JsonValue, document
from nodegauge.formats.run import PrintedNumber, PrintedRun, short_host
from nodegauge.formats.section import Passage, Program
from nodegauge.model.traits import Resource

_SUMMARY = r'^\{\s{0,3}(?:"node": ?"[^"\n]{1,200}",\s{0,3})?"[\w:.-]{1,100}/[^"\n]{1,400}": ?[-\dN]'
# benchmark[:variant]/[model/][repetition/]metric[:rank]
_KEY = re.compile(r"([^/:]+)(?::([^/]+))?/(?:(\D[^/]*)/)?(?:\d+/)?(.+?)(?::(\d{1,4}))?")
# The summary has no units. These are those of its manual: benchmark, metric, unit and resource.
_UNITS: tuple[tuple[str, str, str, Resource], ...] = (
    ("kernel-launch", r"(event|wall)_(time|overhead)", "ms", "gpu"),
    ("kernel-launch", r".*_us", "us", "gpu"),
    ("gemm-flops", r".*_flops|[a-z]{2}\d\d(_tc|_xdlops)?", "Gflop/s", "gpu"),
    ("gemm-flops", r".*_iops|int\d(_tc|_xdlops)?", "Gop/s", "gpu"),
    ("(cu|hip)blaslt-gemm", r".*_flops", "Tflop/s", "gpu"),
    ("cu(blas|dnn)-function", r".*_time", "us", "gpu"),
    (".*(matmul|overlap)|(tensorrt|ort)-inference", r".*_time(_[\w.]+)?", "ms", "gpu"),
    (".*(matmul|overlap)", r".*_cost|nosharding|all(reduce|gather)", "ms", "gpu"),
    ("gpu-sm-copy-bw", r"dtoh|htod", "GB/s", "gpu"),
    ("mem-bw|gpu-(copy-bw|stream)|nvbandwidth", r".*_bw", "GB/s", "gpu"),
    ("nvbandwidth", r".*_lat", "ns", "gpu"),
    ("[nr]ccl-bw", r".*_(alg|bus)bw", "GB/s", "gpu"),
    ("[nr]ccl-bw", r".*_time", "us", "gpu"),
    ("gpu-hpcg", r".*_gflops", "Gflop/s", "gpu"),
    ("cpu-hpl", r"throughput", "Gflop/s", "processor"),
    ("cpu-stream", r".*_throughput", "MB/s", "memory"),
    ("cpu-memory-bw-latency", r".*_bw", "MB/s", "memory"),
    ("cpu-memory-bw-latency", r".*_lat", "ns", "memory"),
    ("ib-loopback", r"ib_[a-z]+_bw_\d+", "GB/s", "network"),
    ("ib-loopback", r"ib_[a-z]+_\d+_avg_\d+", "MiB/s", "network"),  # perftest's own figure
    ("disk-benchmark", r".*_iops", "1/s", "storage"),
    ("disk-benchmark", r".*_lat_ns_[\d.]+", "ns", "storage"),
    (".*", r".*(train|inference)_step_time(_[\d.]+)?|steptime_.*", "ms", "application"),
    (".*", r".*(train|inference)_throughput(_[\d.]+)?|throughput_.*", "1/s", "application"),
)
_MUST_BE_ONE = re.compile(r".*_(pass|correctness)|is_valid")
_MUST_BE_ZERO = ("return_code", "abort")


def read(output: Passage) -> Iterator[PrintedRun]:
    unknown: set[str] = set()
    runs: list[PrintedRun] = []
    for part in output.split(_SUMMARY):
        summary = document(part)
        if summary is None:
            yield PrintedRun("superbench", part.line, cut_off=True)
        else:
            runs += _runs(summary, part.line, unknown)
    # A benchmark that ends in an error on every node is set up wrongly, or not made for them.
    works = {run.benchmark for run in runs if run.figures and not run.failure}
    for run in runs:
        run.failed_check = run.failed_check or (run.failure if run.benchmark in works else None)
    yield from runs
    if unknown:
        names = ", ".join(sorted(unknown))
        yield PrintedRun(
            "superbench", remarks=[f"some metrics have no known unit; left out of: {names}"]
        )


def _runs(summary: JsonValue, line: int, unknown: set[str]) -> Iterator[PrintedRun]:
    node = summary["node"].text
    runs: dict[tuple[str | None, ...], PrintedRun] = {}
    for key, value in summary.items():
        if not (parts := _KEY.fullmatch(key[:500])) or value.number is None:
            continue
        benchmark, variant, model, metric, rank = parts.groups()
        run = runs.get((benchmark, variant, model))
        if run is None:
            run = PrintedRun(benchmark, line, node=node and short_host(node), remote=bool(node))
            run.tag(variant=variant, model=model)
            runs[benchmark, variant, model] = run
        if metric in _MUST_BE_ZERO or _MUST_BE_ONE.fullmatch(metric):
            if bool(value.number) == (metric in _MUST_BE_ZERO):
                run.failure = f"{key} is {value.text}"
                run.failed_check = run.failed_check if metric in _MUST_BE_ZERO else run.failure
        elif known := _unit(benchmark, metric.lower()):
            if value.number > 0:  # -1 marks what it could not measure, and 0.00 a rounded rate
                figure = PrintedNumber(
                    metric, value.number, known[0], {"device": rank}, resource=known[1]
                )
                figure.quantity = "tail" if re.search(r"_9\d(\.\d+)?$", metric) else None
                run.figures.append(figure)
        else:
            unknown.add(benchmark)
    yield from (run for run in runs.values() if run.figures or run.failure)


@lru_cache(maxsize=8192)
def _unit(benchmark: str, metric: str) -> tuple[str, Resource] | None:
    for benchmarks, metrics, unit, resource in _UNITS:
        if re.fullmatch(benchmarks, benchmark) and re.fullmatch(metrics, metric):
            return unit, resource
    return None


PROGRAM = Program(
    "superbench",
    ("/return_code", '"kernel-launch/', '"gemm-flops/', '"mem-bw/', "ccl-bw"),
    read,
    resource="gpu",
    shares_names=True,
    one_node=True,
)

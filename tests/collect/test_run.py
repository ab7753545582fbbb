"""The collector as a good citizen of a node."""

import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from nodegauge.formats import parse
from nodegauge.model.measurement import Hints
from nodegauge.model.measurements_table import from_table
from tests.collect import equipment, machines, running
from tests.collect.running import Measured, collect, measured, script, sets
from tests.processes import eventually

SMALL = ("--kernel", "stream", *sets(working_set="3MiB", stores="regular"))


def test_quick_gives_an_all_core_triad_that_the_server_reads(tmp_path):
    running.need_mpi()
    output = tmp_path / "result.json"
    done = collect("run", *running.BRIEFLY, "--machine", "theta", "--output", output)
    assert done.returncode == 0, done.stderr
    parsed = parse(output.read_bytes(), Hints())
    assert not parsed.warnings
    rows = {(row.benchmark, row.metric): row for row in from_table(parsed.table)}
    assert {name for name, _ in rows} == {"stream", "memory-latency", "dgemm", "pingpong"}
    triad = rows["stream", "triad"]
    assert (triad.machine, triad.unit, triad.better) == ("theta", "B/s", "higher")
    assert int(triad.tags["threads"]) >= len(os.sched_getaffinity(0)) // 8 and triad.repetitions
    assert {"memory_mode", "page_size", "ranks", "working_set"} <= set(triad.tags)
    assert {"boot_id", "uptime", "kernel", "compiler", "vector_path"} <= set(triad.context)


def test_threads_stay_inside_the_cpuset():
    last = str(max(os.sched_getaffinity(0)))
    flags = ("--kernel", "os-noise")
    result = measured(*flags, prefix=["taskset", "-c", last], OMP_NUM_THREADS=7, OMP_PROC_BIND=1)
    assert result.tags("os-noise", "threads") == {"1"}
    siblings = Path(f"/sys/devices/system/cpu/cpu{last}/topology/thread_siblings_list").read_text()
    (row,) = result.rows("os-noise", "spread", scope="core")
    assert siblings.startswith(row["context"]["core"])


def test_a_memory_limit_shrinks_the_working_set_or_skips_the_kernel(tmp_path):
    machines.machine(tmp_path, machines.XEON, [machines.Numa(96, (0,))])
    files = {"proc/self/cgroup": "0::/job", "sys/fs/cgroup/job/memory.max": 40 * 2**20}
    root = ("--root", machines.write(tmp_path, files), "--kernel", "stream")
    assert measured(*root).tags("stream", "working_set") == {"24MiB"}
    result = measured(*root, *sets(working_set="1GiB"))
    ((status, reason),) = result.verdicts()
    assert (result.status, status) == (0, "skipped") and "limits leave 32 MiB" in reason


def test_a_tag_overrides_the_kernels_own():
    result = measured(*SMALL, "--tag", "page_size=8MiB")
    assert result.document["tags"]["page_size"] == "8MiB"
    assert not result.tags("stream", "page_size")


def test_the_state_is_written_once_and_the_readings_for_each_kernel(tmp_path):
    result = measured(*SMALL, "--kernel", "os-noise", "--root", equipment.sound_node(tmp_path))
    assert result.document["state"]["governor"] == "performance"
    assert result.document["context"]["memory_size"] == "252GiB"
    assert [run["readings"]["temperature"] for run in result.runs()] == ["61", "61"]
    assert not any({"governor", "temperature"} & set(r["context"]) for r in result.rows("stream"))


def test_ranks_that_ran_elsewhere_get_nothing_of_this_node(tmp_path):
    running.need_mpi()
    row = {"metric": "latency", "value": 1e-6, "unit": "s", "tags": {}, "context": {}}
    records = [{"host": "far1"}, {"host": "far2"}, row, {"status": "ok"}]
    start = script(
        tmp_path / "start", "\n".join(f"echo '@nodegauge {json.dumps(r)}'" for r in records)
    )
    root = equipment.sound_node(tmp_path / "root")
    result = measured(
        "--kernel", "ring", "--launcher", start, "--root", root, *sets(message_size=8)
    )
    (run,) = result.runs()
    assert run["readings"] == {} and run["measurements"][0]["node"] == "far[1-2]"
    blanked = dict.fromkeys(["cores", "memory_size", "power_cap"], "")
    assert blanked.items() <= run["measurements"][0]["context"].items()


def test_other_work_marks_the_result_as_busy_and_is_named_without_its_arguments(tmp_path):
    (tmp_path / "stray").symlink_to("/bin/sh")
    argv = [tmp_path / "stray", "-c", "while :; do :; done", "secret"]
    spinning = [subprocess.Popen(argv) for _ in range(4)]
    try:
        # The neighbours' share of a loaded machine is not ours to choose, so ask until they get it.
        flags = ("--kernel", "os-noise", "--threads", 1, *sets(seconds=0.5))

        def naming_it():
            (run,) = measured(*flags).runs()
            return "stray " in run["readings"].get("processes", "") and run

        run = eventually(naming_it)
        assert run["measurements"][0]["context"]["busy"] == "true" and "secret" not in str(run)
    finally:
        for process in spinning:
            process.kill()
            process.wait()


def kernels_of(process, name):
    children = psutil.Process(process.pid).children(recursive=True)
    try:
        return [child for child in children if child.cmdline()[1:2] == [name]]
    except psutil.NoSuchProcess:
        return []


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def start(tmp_path, *kernels):
    (tmp_path / "site.json").write_text(json.dumps({"kernels": kernels}))
    (tmp_path / "scratch").mkdir()
    flags = ("--suite", "site.json", "--scratch", "scratch", "--output", "result.json")
    return subprocess.Popen(running.command("run", *flags), cwd=tmp_path, env=running.environment())


BRIEF = {"name": "os-noise", "seconds": 0.005}
ENDLESS = {"seconds": 3000, "file_size": "1MiB"}


@pytest.mark.parametrize("kernel", ["file-io", "mpi-io"])
def test_sigterm_keeps_finished_results_and_leaves_nothing_behind(tmp_path, kernel):
    running.need_mpi()
    with start(tmp_path, BRIEF, {"name": kernel, **ENDLESS}, {"name": "openmp"}) as process:
        children = eventually(lambda: kernels_of(process, kernel))
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    result = Measured(json.loads((tmp_path / "result.json").read_text()))
    assert [status for status, _ in result.verdicts()] == ["ok", "interrupted"]
    assert result.rows("os-noise")
    assert not list((tmp_path / "scratch").iterdir())
    eventually(lambda: all(map(is_gone, children)))


def test_a_killed_collector_takes_its_kernel_along(tmp_path):
    with start(tmp_path, {"name": "file-io", "processes": 2, **ENDLESS}) as process:
        eventually(lambda: len(kernels_of(process, "file-io")) == 2)
        children = kernels_of(process, "file-io")
        process.kill()
    eventually(lambda: all(map(is_gone, children)))


def test_a_kernel_that_hangs_is_ended_and_the_rest_run(tmp_path):
    with start(tmp_path, {"name": "file-io", "timeout": 1, **ENDLESS}, BRIEF) as process:
        pass
    result = Measured(json.loads((tmp_path / "result.json").read_text()))
    assert result.verdicts() == [("timeout", "it hung, and was ended after 1 s"), ("ok", None)]
    assert process.returncode == 1
    assert not list((tmp_path / "scratch").iterdir())


@pytest.mark.parametrize(
    ("launcher", "reason"),
    [
        ("echo 'no route to n7' >&2; exit 3", "with status 3 and no result. no route to n7"),
        ("kill -SEGV $$", "by SIGSEGV"),
        ("""echo '@nodegauge {"metric": "lat'""", "garbled"),
        ('shift; exec "$@"', "the ranks did not find each other"),
    ],
)
def test_a_launcher_that_goes_wrong_is_a_failure_with_its_words(tmp_path, launcher, reason):
    running.need_mpi()
    path = script(tmp_path / "start", launcher)
    result = measured(
        "--kernel", "ring", "--launcher", f"{path} {{ranks}}", *sets(ranks_per_node=2)
    )
    ((status, said),) = result.verdicts()
    assert (result.status, status) == (1, "failed") and reason in said


def test_only_a_terminal_gets_progress(tmp_path):
    flags = ("run", *SMALL, *running.BRIEFLY)
    assert "[1/1" not in collect(*flags, cwd=tmp_path).stderr
    ours, theirs = pty.openpty()
    argv = running.command(*flags)
    subprocess.run(argv, stderr=theirs, cwd=tmp_path, env=running.environment(), check=True)
    assert b"[1/1" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert len(list(tmp_path.glob("nodegauge-*.json"))) == 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--suite", "quik"], "did you mean quick?"),
        (["--suite", "absent.toml"], "cannot read the suite file"),
        (["--threads", "-1"], "threads cannot be"),
        (["--tag", "cache"], "is not KEY=VALUE"),
        (["--machine", "m" * 201], "over the limit"),
        (["--output", "absent/result.json"], "cannot write"),
        (["--scratch", "absent"], "is no folder"),
        (["--root", "absent"], "is no folder"),
        (["--topology", "/dev/null"], "has no line like"),
        (["--server", "http://127.0.0.1:1"], "needs a token"),
        (["--spool", "/dev/null/spool"], "cannot write to the spool"),
    ],
)
def test_a_wrong_flag_is_refused_before_anything_is_measured(tmp_path, flags, message):
    done = collect("run", *flags, "--build-dir", tmp_path, cwd=tmp_path)
    assert done.returncode == 2
    assert message in done.stderr and "Traceback" not in done.stderr
    assert not list(tmp_path.iterdir())

"""Real traffic on a shared link, a real canary that feels it, and the job that is blamed."""

import json
import os
import subprocess
import time
from contextlib import contextmanager, suppress

from tests.collect.running import measured, need_mpi, sets
from tests.network_bed import SUBNET, network_bed
from tests.programs import need


@contextmanager
def traffic(on_sender, on_receiver, address):
    """Each `on_` is the command that runs another on that host."""
    iperf = need("timeout"), "600", need("iperf3")
    serving = [*on_receiver, *iperf, "--server", "--one-off", "--forceflush"]
    with subprocess.Popen(serving, stdout=subprocess.PIPE) as server:
        server.stdout.readline()
        sending = [*on_sender, *iperf, "--client", address, "--bidir", "--parallel=6", "--time=0"]
        with subprocess.Popen(sending, stdout=subprocess.DEVNULL) as client:
            try:
                yield
            finally:
                client.terminate()
                server.terminate()


@contextmanager
def ahead_of_other_work():
    """Other tests would slow the calm canaries too, and so lengthen the spell."""
    with suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_RR, os.sched_param(1))
    try:
        yield
    finally:
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


def suspects_of_the_spell(api, where, load, nodes):
    """Six calm canaries, four beside the load, and five calm again. Two other jobs run too."""

    results = []

    def canaries(count):
        flags = "--kernel=canary", "--machine=m", *sets(seconds=0.3)
        results.extend(measured(*where, *flags).document for _ in range(count))
        return int(time.time())

    with ahead_of_other_work():
        began, early = int(time.time()), canaries(3)
        start = canaries(3)
        with load:
            middle, end = canaries(2), canaries(2)
        last = canaries(5)
    for result in results:
        api.upload(json.dumps(result).encode())
    jobs = [("always", began, last), ("traffic", start, end - 1), ("earlier", early, middle)]
    lines = [f"{at}|{'|'.join(map(str, job))}|{nodes}" for at, job in enumerate(jobs, start=1)]
    api.upload("\n".join(["JobID|JobName|Start|End|NodeList", *lines]), machine="m")
    spell = min(api.items("findings", kind="contention"), key=lambda one: one["effect"])
    return spell, [one["job"]["name"] for one in spell["suspects"]]


def test_traffic_on_the_trunk_is_the_top_suspect_of_the_canarys_spell(api, tmp_path):
    need_mpi()
    with network_bed(tmp_path) as bed, bed.throttled("trunk", 40):
        where = "--launcher", bed.mpirun, "--hosts", "a1,b1", "--topology", bed.topology
        load = traffic(bed.enter("a2").split(), bed.enter("b2").split(), f"{SUBNET}.4")
        spell, names = suspects_of_the_spell(api, where, load, "a2,b2")
    assert spell["effect"] < -0.5
    assert names[0] == "traffic" and set(names[1:]) == {"always", "earlier"}

"""qsub, qselect, qstat, qdel and pbsnodes as the OpenPBS manuals describe them, for two hosts.

This is no PBS. It shows that our commands and our reading of their output fit the manuals, and it
runs the jobs for real. The command's name comes first; the state is in $PBS_STAND_IN.
"""

import getopt
import json
import os
import re
import subprocess
import sys
import textwrap
import time
from pathlib import Path

FOLDER = Path(os.environ["PBS_STAND_IN"])
FILE = FOLDER / "state.json"
EMPTY = {"count": 0, "jobs": {}, "hosts": {"p1": {}, "p2": {}}}
state = json.loads(FILE.read_text()) if FILE.exists() else EMPTY
jobs, hosts = state["jobs"], state["hosts"]
history = state.setdefault("history", {})


def on(host):
    return [key for key, job in jobs.items() if job["state"] == "R" and host in job["hosts"]]


def cycle():
    for key in [key for key in jobs if (FOLDER / f"{key}.ended").exists()]:
        history[key] = jobs.pop(key) | {"state": "F", "obittime": time.time()}
    for key, job in jobs.items():
        if job["state"] == "Q" and not any(on(h) or hosts[h].get("offline") for h in job["hosts"]):
            job["state"], job["stime"] = "R", time.time()
            script = ["sh", "-c", 'sh "$0"; touch "$1"', job["script"], FOLDER / f"{key}.ended"]
            quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
            subprocess.Popen(script, env=job["environment"], **quiet)


def qsub(argv):
    options, [script] = getopt.getopt(argv, "A:j:l:m:N:o:q:r:S:V")
    resources = dict(value.split("=", 1) for flag, value in options if flag == "-l")
    assert re.fullmatch(r"\d+:[0-5]\d:[0-5]\d", resources["walltime"])
    assert re.fullmatch(r"(free|pack|scatter):excl(host)?", resources["place"])
    assert dict(options)["-r"] == "n"
    by_resource = {name.partition(".")[0]: name for name in hosts}
    wanted = [
        by_resource.get(h) for h in re.findall(r"(?:^|\+)1:host=([^:+]+)", resources["select"])
    ]
    if None in wanted:
        sys.exit("qsub: Illegal attribute or resource value Resource_List.select")
    state["count"] += 1
    key = f"{state['count']}.server"
    environment = dict(os.environ) if ("-V", "") in options else {}
    jobs[key] = {"name": dict(options)["-N"], "state": "Q", "hosts": wanted, "script": script}
    jobs[key] |= {"environment": environment, "argv": argv}
    print(key)


def qselect(argv):
    assert argv[0] == "-u"
    print("\n".join([*jobs, "0.server"]))  # the last one ends before qstat asks for it


def qstat(argv):
    assert argv[0] == "-f"
    options, keys = getopt.getopt(argv, "ftx")
    if ("-x", "") in options and (FOLDER / "no-history").exists():
        sys.exit("qstat: PBS is not configured to maintain job history")
    known = jobs | history if ("-x", "") in options else jobs
    for key in keys or known:
        if key not in known:
            print(f"qstat: Unknown Job Id {key}", file=sys.stderr)
            continue
        job = known[key]
        fields = {"Job_Name": job["name"], "job_state": job["state"], "queue": "workq"}
        fields |= {name: time.ctime(job[name]) for name in ("stime", "obittime") if name in job}
        fields |= {"Job_Owner": "ada@login"} | ({"Exit_status": 0} if key in history else {})
        if job["state"] != "Q":
            fields["exec_host"] = "+".join(f"{host.partition('.')[0]}/0*4" for host in job["hosts"])
        print(f"Job Id: {key}")
        for name, value in fields.items():
            print("\n\t".join(textwrap.wrap(f"    {name} = {value}", 24, drop_whitespace=False)))
        print()
    return 0 if set(keys) <= set(known) else 153


def qdel(argv):
    del jobs[argv[0]]


def pbsnodes(argv):
    options, names = getopt.getopt(argv, "aorC:")
    flags = dict(options)
    for name in names:
        hosts[name]["offline"] = "-o" in flags
        if "-C" in flags:
            hosts[name]["comment"] = flags["-C"][:79]
    for name, host in hosts.items() if "-a" in flags else ():
        states = ["offline"] * host.get("offline", 0) + ["job-exclusive"] * len(on(name))
        print(f"{name}\n     Mom = {name}.example.org\n     state = {','.join(states) or 'free'}")
        if host.get("comment"):
            print(f"     comment = {host['comment']}")
        resources = {"host": name.partition(".")[0], "mem": "8123456kb", "ncpus": 4}
        for resource, value in resources.items():
            print(f"     resources_available.{resource} = {value}")
        print()


COMMANDS = {command.__name__: command for command in (qsub, qselect, qstat, qdel, pbsnodes)}
cycle()
status = COMMANDS[sys.argv[1]](sys.argv[2:])
cycle()
FILE.write_text(json.dumps(state))
sys.exit(status)

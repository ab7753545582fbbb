"""A private Slurm on loopback: one controller, and a slurmd with a host name of its own per node.

All daemons and jobs live in one PID namespace, so they end together, even if the tests are killed.
"""

import contextlib
import os
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from tests.programs import need, need_root

SETTINGS = {
    "ClusterName": "bed",
    "SlurmUser": "root",
    "AuthType": "auth/munge",
    "ProctrackType": "proctrack/pgid",
    "TaskPlugin": "task/none",
    "MpiDefault": "none",
    "SelectType": "select/cons_tres",
    "SelectTypeParameters": "CR_Core_Memory",
    "SchedulerParameters": "batch_sched_delay=0,sched_interval=1,bf_interval=1",
    "SlurmdParameters": "config_overrides",
    "TopologyPlugin": "topology/tree",
    "MailProg": "/bin/true",
    "RebootProgram": "/bin/true",
    "MessageTimeout": "60",
    "KillWait": "2",
    "ReturnToService": "1",
    "HealthCheckInterval": "2",
}
SMALL_NODE = "CPUs=1 RealMemory=2000"


def eventually(condition, seconds=120, pause=0.2):
    """Wait for something true and return it. The limit only stops a test that would hang."""
    end = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < end, f"still not so after {seconds} s"
        time.sleep(pause)
    return result


def slurm_version():
    return subprocess.check_output([need("slurmctld"), "-V"], text=True).split()[-1]


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


class SlurmBed:
    """n1 and n2 hang on the switch left, n3 and n4 on right. Odd nodes are flat, even ones cache.

    `site` replaces settings of slurm.conf, and `shape` is what each node claims to have.
    `hook("epilog", text)` and `hook("health", text)` set the scripts that Slurm runs on the nodes.
    """

    nodes = ("n1", "n2", "n3", "n4")

    def __init__(self, folder, accounting=False, site=None, shape=SMALL_NODE):
        self.folder, self.accounting = folder, accounting
        self.site, self.shape = site or {}, shape
        self.environment = {"SLURM_CONF": str(folder / "slurm.conf")}

    def configure(self):
        folder, (controller, keeper, database, *ports) = (
            self.folder,
            free_ports(3 + len(self.nodes)),
        )
        settings = SETTINGS | {
            "SlurmctldHost": "controller(127.0.0.1)",
            "SlurmctldPort": controller,
            "AuthInfo": f"socket={folder}/munge",
            "StateSaveLocation": folder / "state",
            "SlurmdSpoolDir": folder / "spool-%n",
            "TmpFS": folder / "spool-%n",  # PMIx makes a folder of the same name on each node
            "SlurmctldPidFile": folder / "controller.pid",
            "SlurmdPidFile": folder / "%n.pid",
            "Epilog": folder / "epilog",
            "HealthCheckProgram": folder / "health",
            "JobCompType": "jobcomp/filetxt",
            "JobCompLoc": folder / "completed.log",
        }
        settings |= self.site
        if self.accounting:
            settings |= self.configure_accounting(keeper, database)
        lines = [f"{key}={value}" for key, value in settings.items()]
        lines += [
            f"NodeName={node} NodeAddr=127.0.0.1 Port={port} {self.shape} "
            f"Features={'cache' if index % 2 else 'flat'}"
            for index, (node, port) in enumerate(zip(self.nodes, ports, strict=True))
        ]
        lines += ["PartitionName=main Nodes=n[1-3] Default=YES", "PartitionName=extra Nodes=n[3-4]"]
        (folder / "slurm.conf").write_text("\n".join(lines) + "\n")
        (folder / "topology.conf").write_text(
            "SwitchName=left Nodes=n[1-2]\nSwitchName=right Nodes=n[3-4]\n"
            "SwitchName=top Switches=left,right\n"
        )
        if slurm_version() >= "24.05":  # or slurmd would make control groups, and needs systemd
            (folder / "cgroup.conf").write_text("CgroupPlugin=disabled\n")
        (folder / "munge.key").write_bytes(os.urandom(64))
        (folder / "munge.key").chmod(0o600)
        for name in ("state", *(f"spool-{node}" for node in self.nodes)):
            (folder / name).mkdir()
        self.hook("epilog", "")
        self.hook("health", "")

    def configure_accounting(self, port, database_port):
        settings = {
            "AuthInfo": f"socket={self.folder}/munge",
            "DbdHost": "localhost",
            "DbdPort": port,
            "PidFile": self.folder / "slurmdbd.pid",
            "StorageType": "accounting_storage/mysql",
            "StorageHost": "127.0.0.1",
            "StoragePort": database_port,
            "StorageUser": "root",
        }
        file = self.folder / "slurmdbd.conf"
        file.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        file.chmod(0o600)
        (self.folder / "database").mkdir()
        self.database_port = database_port
        return {
            "AccountingStorageType": "accounting_storage/slurmdbd",
            "AccountingStorageHost": "127.0.0.1",
            "AccountingStoragePort": port,
            "AccountingStoragePass": self.folder / "munge",
        }

    def accounting_script(self):
        """A database without system tables or passwords, which only this bed knows of."""
        return [
            f"{need('mariadbd')} --no-defaults --user=root --datadir=$PWD/database "
            f"--socket=$PWD/database.socket --bind-address=127.0.0.1 --port={self.database_port} "
            "--skip-grant-tables --innodb-flush-log-at-trx-commit=0 --innodb-log-file-size=8M "
            ">database.log 2>&1 &",
            "until [ -S database.socket ]; do sleep 0.1; done",
            f"{need('slurmdbd')} -D >slurmdbd.log 2>&1 &",
            "until sacctmgr list cluster >/dev/null 2>&1; do sleep 0.2; done",
        ]

    def boot_script(self):
        hosts = {"controller": f"{need('slurmctld')} -D"}
        hosts |= {node: f"{need('slurmd')} -D -N {node}" for node in self.nodes}
        return "\n".join(
            [
                f"{need('munged')} --key-file=$PWD/munge.key --socket=$PWD/munge "
                "--pid-file=$PWD/munge.pid --seed-file=$PWD/munge.seed --log-file=$PWD/munge.log",
                *(self.accounting_script() if self.accounting else ()),
                *(
                    f"unshare --uts sh -c 'hostname {host}; exec {command}' >{host}.log 2>&1 &"
                    for host, command in hosts.items()
                ),
                "read -r until_the_tests_let_go",
            ]
        )

    def hook(self, name, text):
        draft = self.folder / f"{name}.new"
        draft.write_text(f"#!/bin/sh\n{text}\n")
        draft.chmod(0o755)
        draft.replace(self.folder / name)

    def run(self, *argv, check=True):
        environment = os.environ | self.environment
        done = subprocess.run(argv, env=environment, capture_output=True, text=True, check=False)
        assert not (check and done.returncode), done.stderr
        return done.stdout.strip()

    def states(self):
        listed = self.run("sinfo", "-hN", "-o", "%N %T", check=False)
        return dict(line.split() for line in listed.splitlines())

    def all_idle(self):
        return self.states() == dict.fromkeys(self.nodes, "idle")

    def reason(self, node):
        return self.run("sinfo", "-h", "-n", node, "-o", "%E").splitlines()[0]

    def occupy(self, node):
        """A user's long job on a node. Returns its id once it runs."""
        job = self.run(
            "sbatch", "--parsable", "-p", "main,extra", "-w", node, "--exclusive",
            "-o", "/dev/null", "--wrap", "sleep 900",
        )  # fmt: skip
        eventually(lambda: self.states()[node] == "allocated")
        return job

    def reset(self):
        self.hook("epilog", "")
        self.hook("health", "")
        self.run("scancel", "--user=root")
        for node in self.nodes:
            self.run("scontrol", "update", f"NodeName={node}", "State=RESUME", check=False)
        eventually(lambda: self.all_idle() and not self.run("squeue", "-h"))


@contextlib.contextmanager
def slurm_bed(accounting=False, site=None, shape=SMALL_NODE, files=None):
    """`files` go beside slurm.conf, by name."""
    need_root()
    need("sbatch")
    with tempfile.TemporaryDirectory(prefix="slurm-", dir="/tmp") as name:
        bed = SlurmBed(Path(name), accounting, site, shape)
        bed.folder.chmod(0o755)
        bed.configure()
        for file_name, text in (files or {}).items():
            (bed.folder / file_name).write_text(text)
        argv = [need("unshare"), "--pid", "--fork", "--mount-proc", "bash", "-c", bed.boot_script()]
        environment = os.environ | bed.environment
        with subprocess.Popen(argv, cwd=name, env=environment, stdin=subprocess.PIPE):
            eventually(bed.all_idle, seconds=90)
            yield bed

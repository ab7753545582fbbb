"""What the analysis costs: against the number of results, and against the length of history."""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from sqlalchemy import text

from benchmarks.findings.scoring import table_of
from nodegauge.analysis.analyze import analyze
from nodegauge.simulator.fleet import Fleet
from nodegauge.simulator.machine import Noise, SimulatedMachine
from nodegauge.simulator.scenarios import END, KERNELS
from nodegauge.store.database import open_engine
from nodegauge.store.inventory import names
from nodegauge_worker.judging import judge_machine
from tests.processes import NODEGAUGE, Up


def _machine(size: int, days: int, series: int) -> SimulatedMachine:
    machine = SimulatedMachine(f"simulated-{days}", size, days, END, np.random.default_rng(0))
    fleet = Fleet(machine, 1, Noise())
    fleet.label("kernel", "5")
    fleet.slow(1, -0.1, days / 3)
    fleet.change(-0.02, days / 2, cause=("kernel", "6"))
    fleet.measure(KERNELS[:series])
    return machine


def _seconds(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run([NODEGAUGE, *map(str, command)], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def of_analyze() -> None:
    print(f"\n{'measurements':>12}{'analyze':>10}{'parse alone':>13}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "fleet.csv")
        for days in (84, 334):
            file.write_bytes(_machine(1000, days, 3).csv())
            ours, floor = _seconds("analyze", file, "--json"), _seconds("parse", file)
            print(f"{3000 * days:12,}{ours:8.1f} s{floor:11.1f} s{ours / floor:7.1f}", flush=True)


def of_keeping_current() -> None:
    """The judge's work for one more day's results, beside judging the whole history afresh."""
    print(f"\n{'days of 70 nodes':>18}{'judge':>9}{'all afresh':>12}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        with Up(Path(folder, "data")) as up:
            engine = open_engine(up.database_url)
            for days in (400, 1630):
                machine = _machine(70, days, 1)
                up.client.upload(machine.csv())
                up.settle()
                with engine.connect() as connection:
                    machine_id = names.known_machines(connection)[machine.name][0]
                    # Never committed, so the service's own judge does not see it.
                    connection.execute(
                        text("""INSERT INTO changes (series_id, since, until, reader)
                            SELECT id, :day, :day, 'findings' FROM series
                            WHERE machine_id = :id"""),
                        {"day": machine.time(days - 1), "id": machine_id},
                    )
                    start = time.perf_counter()
                    judge_machine(connection, machine_id, machine.name)
                    ours = time.perf_counter() - start
                table, start = table_of(machine), time.perf_counter()
                analyze(table)
                afresh = time.perf_counter() - start
                print(f"{days:18,}{ours:7.2f} s{afresh:10.2f} s{ours / afresh:7.2f}", flush=True)
            engine.dispose()

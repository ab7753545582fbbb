"""One look of the agent: report what is, then do what was planned from it.

It may be killed at any point. A job's folder is made before the job is submitted and is closed only
after the server has heard of its end, and the server repeats whatever it has not heard back on.
"""

import json
import os
import socket
import time
from typing import Any, Dict, List, Mapping, Optional, Sequence

from nodegauge_collect import hostlist
from nodegauge_collect.agent import scripts
from nodegauge_collect.agent.config import AgentConfig
from nodegauge_collect.agent.following import follow, queue_report
from nodegauge_collect.agent.offers import offers
from nodegauge_collect.agent.orders import JOB_NAME, Order, read_order
from nodegauge_collect.agent.steps import take_step
from nodegauge_collect.agent.workdir import JobFolder, WorkDir
from nodegauge_collect.agent.workload import JobWatch
from nodegauge_collect.errors import Refused
from nodegauge_collect.process import Stop, run_process
from nodegauge_collect.schedulers import SCHEDULERS
from nodegauge_collect.schedulers.interface import (
    NoAnswer,
    NodeReport,
    QueuedJob,
    Request,
    SchedulerError,
    clean_environment,
)
from nodegauge_collect.schedulers.local import Processes
from nodegauge_collect.server import Away, Server
from nodegauge_collect.spool import Spool
from nodegauge_collect.terminal import say

PLAN_SECONDS = 20.0  # more than the server's beat, in case the planner's wake-up is lost
SENDING_SECONDS = 20.0  # a younger file in the spool may be on its way from its own node
BUILD_SECONDS = 900
MOST_PROBES = 16
MOST_FORWARDED = 1000  # in one look, so that a backlog does not keep the agent from reporting


def log(text: str) -> None:
    line = "".join(c if c.isprintable() else " " for c in text)
    say(f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())} {line}")


def _is_left(path: str) -> bool:
    try:
        return abs(time.time() - os.path.getmtime(path)) > SENDING_SECONDS
    except FileNotFoundError:
        return False


def _grouped(nodes: Sequence[NodeReport]) -> List[Dict[str, Any]]:
    groups: Dict[str, Dict[str, Any]] = {}
    for node in nodes:
        traits = node._replace(name="", reason=node.reason and node.reason[:500])._asdict()
        del traits["name"]
        groups.setdefault(repr(traits), dict(traits, names=[]))["names"].append(node.name)
    return list(groups.values())


class AgentCycle:
    def __init__(
        self,
        server: Server,
        machine: str,
        scheduler: str,
        work: WorkDir,
        config: AgentConfig,
        stop: Stop,
        ca_file: Optional[str] = None,
    ) -> None:
        self.server, self.work, self.config, self.stop = server, work, config, stop
        self.scheduler = SCHEDULERS[scheduler](config.terms, work.file("scheduler"))
        self.probes = Processes(work.file("probes"), MOST_PROBES)
        self.identity = {"machine": machine, "agent": work.agent_id(machine)}
        self.introduction = dict(
            self.identity,
            host=socket.gethostname(),
            scheduler=scheduler,
            pools=self.scheduler.pools,
            permits=config.permits,
        )
        self.kit = scripts.Kit(
            machine,
            server.url,
            ca_file and os.path.abspath(ca_file),
            work.install_collector(),
            work.builds,
            work.spool,
        )
        self.steps_taken: List[Dict[str, Any]] = []
        self._workload = JobWatch(self.scheduler, server, machine, work.file("workload.json"))
        self._workload_problem: Optional[str] = None

    def build_kernels(self) -> None:
        """Here, once, since nodes may have no compiler. Where it fails, the jobs will say why."""
        built = self.kit.collector + ".built"
        script = scripts.build_script(self.kit, self.config).encode("utf-8", "surrogateescape")
        if os.path.exists(built):
            with open(built, "rb") as file:
                if file.read() == script:
                    return
        log("building the kernels")
        self.work.borrow_builds()
        said: List[str] = []
        argv = ["/bin/sh", "-c", os.fsdecode(script)]
        if not run_process(argv, clean_environment(), BUILD_SECONDS, self.stop, said.append).status:
            with open(built, "wb") as file:
                file.write(script)
        elif not self.stop.signal:
            log(f"the kernels were not built: {' '.join(said[-5:])}")

    def _forward(self) -> None:
        spool = Spool(self.work.spool)
        left = [path for path in spool.waiting()[:MOST_FORWARDED] if _is_left(path)]
        delivery = spool.send(self.server, left)
        if isinstance(delivery.problem, Away):
            raise delivery.problem
        if delivery.problem:
            log(f"a result stays in {spool.folder}: {delivery.problem}")

    def _claim(self) -> Dict[str, Any]:
        end, pause = time.monotonic() + PLAN_SECONDS, 0.05
        while True:
            claim: Dict[str, Any] = self.server.request(
                "POST", "/api/v1/agents/claims", self.identity
            )
            if claim["planned"] or self.stop.signal:
                return claim
            if time.monotonic() > end:
                raise Away("the server has not planned from our report; is its worker running?")
            pause = min(pause * 1.5, 1.0)
            time.sleep(pause)

    def _start(self, order: Order, job: JobFolder) -> str:
        if order.token:
            job.write("token", order.token)
        if order.each_too:
            if not self.scheduler.on_each_node:
                raise Refused("this scheduler cannot start the suite on each node of a job")
            parts = order, job.path, self.scheduler, self.kit, self.config
            job.write("across.sh", scripts.node_script(*parts, across=True))
        elif order.together:
            job.write("together", json.dumps(order.nodes))
        job.write(
            "node.sh", scripts.node_script(order, job.path, self.scheduler, self.kit, self.config)
        )
        job.write("job.sh", scripts.job_script(order, job.path, self.scheduler))
        if order.probe:
            # On standard input, the script needs no quoting for whatever shell lies in between.
            remote = [word.replace("{node}", order.nodes[0]) for word in self.config.retest_command]
            argv = [
                "/bin/sh",
                "-c",
                'exec "$@" /bin/sh <"$0/job.sh" 2>>"$0/log"',
                job.path,
                *remote,
            ]
            self.probes.add(order.name, argv, order.nodes[0], order.minutes * 60)
            self.probes.advance()
            return order.name
        place = (order.take, order.partition, order.feature, order.may_reboot, order.gpus)
        request = Request(order.name, job.file("job.sh"), order.nodes, order.minutes, *place)
        return self.scheduler.submit(request)

    def _submit(self, written: Mapping[str, Any], nodes: Mapping[str, NodeReport]) -> None:
        job = self.work.new_job(written["name"]) if JOB_NAME.fullmatch(written["name"]) else None
        if job is None:
            return
        try:
            order = read_order(written, nodes, self.config)
            job_id = self._start(order, job)
        except NoAnswer as error:
            log(f"{job.name} may or may not be submitted: {error}")
        except (Refused, SchedulerError) as error:
            job.write("refused", f"the job was refused: {error}")
            log(f"{job.name} was refused: {error}")
        else:
            job.write("submitted", job_id)
            where = "any of " * bool(order.take) + hostlist.compress(order.nodes)[:200]
            log(f"{job.name} of {order.campaign} is job {job_id} on {where}")

    def _withdraw(self, entry: QueuedJob) -> None:
        job = JobFolder(self.work.file("jobs", entry.name))
        if os.path.isdir(job.path):
            job.write("withdrawn")
        if any(probe.name == entry.name for probe in self.probes.advance(may_start=False)):
            self.probes.remove(entry.name, only_queued=True)
        else:
            self.scheduler.withdraw(entry.id)
        log(f"{entry.name} is withdrawn")

    def _give_up_unsubmitted(self, claim: Mapping[str, Any]) -> None:
        """Jobs that the server counts as ours and that we never submitted, or have forgotten."""
        for name in filter(JOB_NAME.fullmatch, claim["open"]):
            job = self.work.new_job(name)
            if job:
                job.write("withdrawn")

    def look(self) -> None:
        """Raises Away, Denied or SchedulerError; the next look goes on from there."""
        self._forward()
        folders = self.work.jobs()
        try:
            listed = self.scheduler.jobs() + self.probes.advance()
            nodes = self.scheduler.nodes()
        except SchedulerError as error:
            self._report(problem=str(error))
            raise
        entries = {entry.name: entry for entry in listed if JOB_NAME.fullmatch(entry.name)}
        live = {name: entry for name, entry in entries.items() if entry.state != "ended"}
        reports = {name: queue_report(entry) for name, entry in live.items()}
        for job in folders:
            report = follow(job, entries.get(job.name), self.server)
            if report:
                reports[job.name] = report
        self._report(nodes=_grouped(nodes), jobs=list(reports.values()), steps=self.steps_taken)
        self.steps_taken = []
        self._record_jobs()

        claim = self._claim()
        if not claim["planned"]:
            return
        disowned = {job.name for job in folders} - set(claim["open"])
        for job in folders:
            if job.name in disowned and reports.get(job.name, {}).get("state") == "ended":
                self.work.close(job)
        for name, entry in live.items():
            unwanted = name in claim["withdraw"] or name in disowned or self.work.has_ended(name)
            if unwanted and entry.state == "queued":
                self._withdraw(entry)
        by_name = {node.name: node for node in nodes}
        for written in claim["submit"]:
            if self.stop.signal:
                return
            if written["name"] not in entries:
                self._submit(written, by_name)
        self._give_up_unsubmitted(claim)
        for order in claim["steps"]:
            taken = take_step(order, self.scheduler, self.config, self.work.file("reboots"))
            self.steps_taken.append(taken)
            log(f"{order['step']} {order['node']}: {taken['result']} {taken['detail'] or ''}")

    def _record_jobs(self) -> None:
        problem = self._workload.report() if self.config.record_jobs else None
        if problem != self._workload_problem:
            log(problem or "the machine's jobs are recorded again")
        self._workload_problem = problem

    def _report(self, **parts: object) -> None:
        parts["suites"] = offers(self.config.suites, bool(self.scheduler.on_each_node))
        self.server.request("POST", "/api/v1/agents/reports", {**self.introduction, **parts})

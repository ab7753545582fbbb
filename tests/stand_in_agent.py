"""An agent and its machine as a few dictionaries, for testing the server's side of a campaign."""

import itertools
import random
from datetime import UTC, datetime, timedelta

TRAITS = {
    "reason": None,
    "partitions": [],
    "features": [],
    "active_features": [],
    "switch": None,
    "occupied": False,
}


def start_campaign(api, **fields):
    fields = {"name": "weekly", "machine": "m", "suite": "quick", "max_jobs": 2} | fields
    if "once" not in fields:
        fields.setdefault("every", "7d")
    response = api.post("/api/v1/campaigns", json=fields)
    assert response.status_code == 201, response.text
    return f"/api/v1/campaigns/{response.json()['id']}"


class StandInAgent:
    """A job runs on the first of its nodes that is idle, and has ended by the next look."""

    def __init__(self, api, count=4, id="aaaaaaaa", machine="m", permits=()):
        self.api, self.identity = api, {"machine": machine, "agent": id}
        self.permits = list(permits)
        self.nodes = {f"n{number}": {"state": "idle"} for number in range(1, count + 1)}
        self.speed, self.dying = {}, set()
        self.queue, self.submitted, self.steps, self.withdrawn = {}, [], [], set()
        self.ticks, self.noise = itertools.count(600), random.Random(1)
        self.hours, self.context = 0, {}  # how far its results are dated ahead, and tagged

    def measure(self, node, token=None):
        time = datetime.now(UTC) + timedelta(hours=self.hours, seconds=next(self.ticks))
        value = 1e11 * self.speed.get(node, 1) * self.noise.gauss(1, 0.003)
        table = "node,time,benchmark,metric,value,unit\n"
        table += f"{node},{time:%Y-%m-%dT%H:%M:%SZ},stream,triad,{value},B/s\n"
        headers = token and {"Authorization": f"Bearer {token}"}
        tags = [f"{key}={value}" for key, value in self.context.items()]
        machine = self.identity["machine"]
        return self.api.upload(table.encode(), headers, machine=machine, tag=tags)["id"]

    def run(self, job, node):
        return self.measure(node, job["token"])

    def _job_report(self, job):
        free = [n for n in job["nodes"] if self.nodes[n]["state"] == "idle" or job["probe"]]
        if job["name"] in self.withdrawn:
            return {"name": job["name"], "state": "ended"}
        if not free:
            return {"name": job["name"], "state": "queued", "scheduler_id": "1"}
        outcome = {"node": free[0], "error": "it ran out of memory"}
        if free[0] not in self.dying:
            upload = self.run(job, free[0])
            outcome = {"node": free[0], "upload": upload, "benchmarks": ["stream"]}
        ended = {"state": "ended", "nodes": free[:1], "seconds": 300, "outcomes": [outcome]}
        return {"name": job["name"]} | ended

    def report(self, jobs=(), **more):
        nodes = [TRAITS | traits | {"names": [name]} for name, traits in self.nodes.items()]
        report = {"host": "login", "scheduler": "slurm", "pools": True, "permits": self.permits}
        report |= {"nodes": nodes, "jobs": list(jobs), "steps": self.steps} | more
        response = self.api.post("/api/v1/agents/reports", json=self.identity | report)
        assert response.status_code == 204, response.text
        self.steps = []

    def claim(self):
        return self.api.post("/api/v1/agents/claims", json=self.identity).json()

    def look(self, times=1):
        for _ in range(times):
            self.report([self._job_report(job) for job in self.queue.values()])
            claim = self.claim()
            self.queue = {name: job for name, job in self.queue.items() if name in claim["open"]}
            self.queue |= {job["name"]: job for job in claim["submit"]}
            self.submitted += claim["submit"]
            self.withdrawn.update(claim["withdraw"])
            for step in claim["steps"]:
                drained = {"state": "drained", "reason": step["reason"]}
                self.nodes[step["node"]] = drained if step["step"] == "drain" else {"state": "idle"}
                self.steps.append(
                    {"remedy": step["remedy"], "step": step["step"], "result": "done"}
                )
        return claim

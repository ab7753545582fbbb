"""A server with something of every kind on two machines. All of one is marked `hidden`."""

from tests.tables import table

TIME = "2026-03-01T00:00:00Z"


def campaign(machine, name):
    return {"name": name, "machine": machine, "suite": "quick", "every": "7d", "max_jobs": 2}


def terms(machine, name):
    clause = {"benchmark": f"{name}-stream", "metric": "triad", "at_least": "90 GB/s"}
    return {"machine": machine, "name": name, "clauses": [clause]}


def fill(api):
    """The other machine's things have the id 1, and ours mostly 2."""
    for machine, word in (("other", "hidden"), ("ours", "open")):
        rows = [
            f"{machine},{word}{node},2026-03-{day:02},{word}-stream,triad,"
            f"{(50 if node == 0 else 100) + (node * 7 + day * 3) % 5 / 10},GB/s,4,{day},{word}"
            for node in range(8)
            for day in range(1, 7)
        ]
        api.upload(table(*rows, keys="threads,job,bios"), name=word)
        for resource, body in (
            ("campaigns", campaign(machine, word)),
            ("events", {"machine": machine, "time": TIME, "note": word}),
            ("exclusions", {"machine": machine, "node": f"{word}1", "time": TIME}),
        ):
            assert api.post(f"/api/v1/{resource}", json=body).status_code == 201
        api.post("/api/v1/terms", json=terms(machine, word)).raise_for_status()
        assert api.items("findings", machine=machine)
    for machine, word in (("other", "hidden"), ("ours", "open")):
        jobs = f"JobID|JobName|Start|End|NodeList\n3|{word}|{TIME}|2026-03-02T00:00:00Z|{word}1"
        api.upload(jobs, machine=machine)
    api.hold = True

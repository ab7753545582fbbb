"""Why was my job slow, asked by id, by a pasted line, and of jobs that nothing is known of."""

import re
from datetime import datetime, timedelta, timezone
from functools import cache

import pytest

from nodegauge.model.times import time_text
from nodegauge.simulator.machine import Noise
from nodegauge.simulator.network import PairSweeps, Probe
from nodegauge.simulator.workload import HOUR, SimulatedWorkload
from tests.analysis.fleets import CALM, TRIAD, fleet, machine
from tests.in_process import in_process_api
from tests.tables import table

TOPICS = ["speed", "nodes", "network", "file_system", "neighbours", "advice"]


@cache
def scene():
    """Node 4 is slow from day 15, the switch sw03 always, and fft congests the network 3 times."""
    made = fleet(size=48)
    made.slow(3, -0.2, since=15)
    made.slow(33, -0.2, since=5, until=12)
    made.measure([TRIAD])
    pairs = PairSweeps(made.machine, sweeps=2, peers=4, noise=CALM)
    pairs.slow_switch(2, -0.3)
    pairs.measure()
    load, jobs = SimulatedWorkload(made.machine), {}
    for day in range(2, 9):
        load.add("milc", range(8, 12), day, day + 2 * HOUR)
    for name, nodes, day, hours in (
        ("sound", range(8, 12), 10, 2),
        ("on a slow node", range(4), 18, 3),
        ("behind the switch", range(16, 20), 23, 2),
        ("congested", range(8, 12), 20.05, 2.5),
        ("repaired since", range(32, 36), 9, 2),
    ):
        jobs[name] = load.add("milc", nodes, day, day + hours * HOUR).id
    for day in (11.3, 20, 26.6):
        jobs["fft"] = load.add("fft", range(12, 16), day, day + 5 * HOUR).id
    probe = Probe(made.machine, HOUR / 2, 4, Noise(run=0.01, disturbed=0))
    probe.nodes = ["n[0009,0033]"] * len(probe.day)
    load.congest(probe, "fft", -0.5)
    probe.measure("canary", [("latency", "s", 2e-6, 1)], {})
    return made.machine.csv(), load.sacct(), jobs


@pytest.fixture(scope="module")
def site(cluster):
    with in_process_api(cluster.new_database()) as api:
        for file in scene()[:2]:
            api.upload(file)
        yield api


def ask(api, job=None, **query):
    job = scene()[2].get(job, job)
    return api.get("/api/v1/explanation", params={"job": job or "", **query}).json()


def states(answer):
    return {one["topic"]: one["state"] for one in answer["answers"]}


def at(day):
    return time_text(machine().time(day))


def test_a_job_on_a_slow_node_is_told_how_slow_it_was_and_what_to_exclude(site):
    answer = ask(site, "on a slow node")
    assert [one["topic"] for one in answer["answers"]] == TOPICS
    assert answer["summary"].startswith("It took 3 h against the usual 2 h of 9 earlier runs")
    assert answer["against_usual"]["effect"] == pytest.approx(-1 / 3, abs=0.001)
    assert [(one["nodes"], one["verdict"]) for one in answer["not_good"]] == [("n0004", "drain")]
    assert answer["exclude"] == "n0004" and "--exclude=n0004" in answer["answers"][-1]["text"]


def test_a_sound_job_is_reassured_only_of_what_was_probed(site):
    answer = ask(site, "sound")
    said = states(answer)
    assert [said[topic] for topic in TOPICS[:4]] == ["good", "good", "good", "unknown"]
    assert answer["switches"] == [{"name": "sw02", "state": "normal", "effect": None}]
    assert (answer["exclude"], answer["neighbours"], answer["neighbour_count"]) == (None, [], 0)
    elsewhere = ask(site, node="n0041", since=at(10), until=at(10.1))
    assert states(elsewhere)["network"] == "unknown"
    assert "went through its switch sw06" in elsewhere["summary"]


def test_behind_a_slow_switch_the_network_is_not_normal(site):
    answer = ask(site, "behind the switch")
    assert (answer["network"]["state"], answer["switches"][0]["state"]) == ("slow", "slow")
    assert answer["exclude"] == "n[0017-0024]"
    assert "normal" not in answer["summary"]
    before_any_sweep = ask(site, node="n0017", since=at(13))
    assert before_any_sweep["network"]["state"] == "unknown"
    assert "sw03 was not probed then, and may have been slow" in before_any_sweep["summary"]


def test_a_congested_job_hears_who_caused_it_and_a_reader_hears_no_name(site):
    answer = ask(site, "congested")
    (neighbour,) = answer["neighbours"]
    assert (neighbour["job"]["name"], neighbour["named"], neighbour["shares"]) == (
        "fft",
        True,
        "switch",
    )
    assert "(fft, " in answer["summary"] and "congestion is over" in answer["summary"]
    asked = {"job": scene()[2]["congested"]}
    text = site.get("/api/v1/explanation", params=asked, headers=site.token("read")).text
    assert neighbour["job"]["id"] in text and "fft" not in text and "milc" not in text


def test_a_node_that_was_slow_then_is_named_but_not_excluded(site):
    answer = ask(site, "repaired since")
    assert [(one["nodes"], one["lasts"]) for one in answer["not_good"]] == [("n0034", False)]
    assert answer["exclude"] is None


def test_a_node_whose_next_test_was_slow_is_not_called_good(site):
    since = site.items("findings", node="n0004")[0]["since"]
    last = site.items("measurements", node="n0004", benchmark="stream", until=since)[-1]["time"]
    (node,) = ask(site, node="n0004", since=last)["not_good"]
    assert node["verdict"] == "unknown" and "may have been slow already" in node["reason"]


def test_nodes_and_times_that_nothing_is_known_of_are_unknown(site):
    for query in ({"node": "x[1-2]", "since": at(10)}, {"node": "n[0009-0010]", "since": at(90)}):
        answer = ask(site, machine="m", **query)
        assert "good" not in states(answer).values()
        assert "2 of its 2 nodes is unknown" in answer["summary"]


def test_a_pasted_line_needs_no_record_and_one_on_record_needs_no_zone(site):
    start, end = (at(day).removesuffix("Z") for day in (18, 18.1))
    answer = ask(site, f"7|mine|batch|COMPLETED|{start}|{end}|n[0003-0004]")
    assert (answer["machine"], answer["job"], answer["exclude"]) == ("m", "7", "n0004")
    assert answer["until"] == at(18.1)
    job, local = scene()[2]["on a slow node"], [at(d).removesuffix("Z") for d in (18.25, 18.375)]
    assert ask(site, f"{job}  n[0001-0004]  {local[0]}  {local[1]}") == ask(site, "on a slow node")
    assert ask(site, f"{job}.batch") == ask(site, "on a slow node")


def test_a_job_is_found_on_whichever_machine_it_ran(api):
    line = "JobID|Start|End|NodeList\n{}|2026-03-01T04:00:00Z|2026-03-01T05:00:00Z|n1"
    for name, job in (("a", "5"), ("b", "6_1"), ("b", "5")):
        api.upload(line.format(job), machine=name)
    assert ask(api, "6_1")["machine"] == "b"
    assert "name one, as 6_1" in ask(api, "6")["detail"]
    assert 'known on "a" and "b"' in ask(api, "5")["detail"]
    assert ask(api, "5", machine="a")["machine"] == "a"
    assert "sacct" in ask(api, "9")["detail"]


def test_a_run_that_reported_its_time_is_held_against_earlier_runs_of_its_size(api):
    runs = [("n[1-8]", 100 + job % 3 - 1) if job % 2 else ("n[1-2]", 300) for job in range(12)]
    rows = [
        f"{nodes},{at(job)},lammps,runtime,{value},s,{job}"
        for job, (nodes, value) in enumerate([*runs, ("n[1-8]", 129)])
    ]
    api.upload("\n".join(["node,time,benchmark,metric,value,unit,job", *rows]), machine="m")
    said = ask(api, "12")["answers"][0]["text"]
    assert said.startswith("Its lammps runtime was 129 s against the usual 100 s of 6 earlier runs")
    assert said.endswith("29% longer.")


def test_while_the_whole_machine_is_slow_no_node_is_excluded(api):
    made = fleet(size=12)
    made.change(-0.2, 15)
    made.measure([TRIAD])
    api.upload(made.machine.csv())
    answer = ask(api, node="n[0001-0002]", since=at(20))
    assert (states(answer)["nodes"], answer["exclude"]) == ("bad", None)
    assert "Tell the administrators" in answer["summary"]


@pytest.mark.parametrize("job", ["81273.server", "night run 3"])
def test_any_id_that_a_result_gives_is_found(api, job):
    api.upload(f"node,time,benchmark,metric,value,unit,job\nn1,{at(1)},hpl,time,5,s,{job}")
    assert (ask(api, job)["job"], ask(api, job)["nodes"]) == (job, ["n1"])


@pytest.mark.parametrize(("busy", "slowest"), [("true", "n2"), ("Yes", "n2"), ("false", "n1")])
def test_a_busy_result_makes_no_node_the_slowest_however_it_is_spelled(api, busy, slowest):
    rows = [f"m,n{n},2026-03-01,stream,triad,{90 if n == 2 else 100},GB/s," for n in range(1, 9)]
    api.upload(table(*rows, f"m,n1,2026-03-02,stream,triad,50,GB/s,{busy}", keys="busy"))
    answer = ask(api, machine="m", node="n[1-2]", since="2026-03-03", until="2026-03-04")
    assert answer["slowest"]["node"] == slowest


def test_a_job_that_ran_as_usual_is_not_to_be_repeated(site):
    advice = ask(site, "behind the switch")["answers"][-1]["text"]
    assert advice.startswith("It need not be repeated")
    assert "later jobs with --exclude=n[0017-0024]" in advice and "again" not in advice


def test_the_job_that_caused_a_spell_hears_so_and_no_other_is_blamed(site):
    culprit = ask(site, "congested")["neighbours"][0]["job"]["id"]
    *_, neighbours, advice = (one["text"] for one in ask(site, culprit)["answers"])
    assert neighbours.count("congestion") == 1 and "This job itself accounts" in neighbours
    assert "may cause the congestion again" in advice and "run it again" not in advice


def test_the_line_of_sacct_that_is_asked_for_is_right_in_any_zone(api):
    api.upload(table("m,n1,2026-03-01,stream,triad,100,GB/s"))
    api.patch("/api/v1/job-settings?machine=m", json={"time_zone": "America/Chicago"})
    clock = re.search(r"SLURM_TIME_FORMAT=(\S+)", ask(api, "9")["detail"])[1]
    start = datetime(2026, 3, 2, 12, tzinfo=timezone(timedelta(hours=1)))
    line = f"9|n1|{start:{clock}}|{start + timedelta(hours=1):{clock}}"
    assert ask(api, line)["since"] == "2026-03-02T11:00:00Z"

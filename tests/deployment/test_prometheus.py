"""The files for Prometheus and Grafana, with a real Prometheus that scrapes a real service."""

import json
import shutil
import subprocess

import httpx
import yaml

from tests import racks
from tests.processes import answers, eventually, free_port
from tests.programs import ROOT, need


def test_every_panel_has_data_and_an_alert_tells_that_the_service_is_down(own_service, tmp_path):
    service = own_service
    prometheus = need("prometheus")
    for name in ("prometheus.yml", "prometheus-rules.yml"):
        shutil.copy(ROOT / "deploy" / name, tmp_path)
    (tmp_path / "nodegauge-token").write_text(service.new_token("read"))

    config = yaml.safe_load((tmp_path / "prometheus.yml").read_text())
    config["global"] = {"evaluation_interval": "1s"}
    for job in config["scrape_configs"]:
        job |= {"scheme": "http", "scrape_interval": "4s", "scrape_timeout": "4s"}
        job["metrics_path"] = job["metrics_path"].removeprefix("/nodegauge")
        job["static_configs"] = [{"targets": [f"127.0.0.1:{service.port}"]}]
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    service.client.upload(racks.history("m", {3: 0.8}))
    service.settle()
    address = f"127.0.0.1:{free_port()}"

    def query(text):
        answer = client.get(f"http://{address}/api/v1/query", params={"query": text})
        return answer.raise_for_status().json()["data"]["result"]

    command = [prometheus, f"--web.listen-address={address}", "--storage.tsdb.path=samples"]
    with httpx.Client(trust_env=False) as client, subprocess.Popen(command, cwd=tmp_path) as server:
        try:
            eventually(lambda: answers(f"http://{address}/-/ready"))
            shown = {}
            for panel in json.loads((ROOT / "deploy/grafana-dashboard.json").read_text())["panels"]:
                text = panel["targets"][0]["expr"].replace("$machine", "m")
                shown[panel["title"]] = eventually(lambda text=text: query(text))
            assert [shown[title][0]["value"][1] for title in ("To drain", "Good")] == ["1", "11"]
            assert [one["metric"]["node"] for one in shown["Nodes to drain and to watch"]] == [
                "n003"
            ]
            eventually(lambda: query('ALERTS{alertname="NodegaugeNodesToDrain"}'))
            eventually(lambda: not query('ALERTS{alertname="NodegaugeDown"}'))
            service.stop()
            eventually(lambda: query('ALERTS{alertname="NodegaugeDown"}'))
        finally:
            server.terminate()

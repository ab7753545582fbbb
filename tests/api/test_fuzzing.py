"""Schemathesis, seeded, against our own OpenAPI description, on a real server."""

import subprocess

from tests.apart import Apart
from tests.api.two_machines import fill
from tests.in_process import in_process_api
from tests.programs import BIN

CHECKS = "not_a_server_error,content_type_conformance,response_schema_conformance"
# Half of the generated requests name things that exist, so that they get past the first look-up.
CONFIGURATION = """
[dictionaries]
machines = { values = ["ours", "other"] }
nodes = { values = ["open0", "open[1-3]"] }
ids = { values = [1, 2] }

[parameters]
"query.machine" = { dictionary = "machines", probability = 0.6 }
"query.node" = { dictionary = "nodes", probability = 0.5 }
"path.id" = { dictionary = "ids", probability = 0.5 }
"""


def test_no_generated_request_gives_a_server_error_or_an_undescribed_answer(
    postgres_programs, tmp_path
):
    with Apart(tmp_path, workers=1) as site:
        # With no worker, a generated campaign can send no alert to a generated address.
        site.kill("worker1", "beat")
        with in_process_api(site.database_url) as api:
            fill(api)
        (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
        flags = ["--seed", "8", "--max-examples", "15", "--checks", CHECKS, "--no-color"]
        flags += ["--phases", "coverage,fuzzing", "--exclude-path", "/healthz"]
        flags += ["--generation-database", "none", "--suppress-health-check", "all"]
        result = subprocess.run(
            [
                BIN / "st",
                "run",
                f"{site.url}/openapi.json",
                *flags,
                "-H",
                f"Authorization: Bearer {site.token}",
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.returncode == 0, result.stdout + site.folder.log("api").read_text()[-6000:]
        assert " passed" in result.stdout

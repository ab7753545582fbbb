"""Ways to send results without a browser, ready to paste."""

import shlex

from dash import html

from nodegauge_dash import blocks
from nodegauge_dash.page import Block
from nodegauge_dash.visit import API, Visit

_COLLECTOR = "nodegauge-collect"  # as the server names the download


def cards(visit: Visit, machine: str | None) -> list[Block]:
    address = shlex.quote(visit.origin + visit.to(f"{API}/uploads", machine=machine))
    curl = (
        'curl -sS -H "Authorization: Bearer $NODEGAUGE_TOKEN" \\\n'
        f"  --data-binary @stream.out \\\n  {address}"
    )
    script = (
        "#!/bin/bash\n#SBATCH --nodes=16 --ntasks-per-node=1 --exclusive --time=10\n"
        f"srun --cpu-bind=none python3 {_COLLECTOR} run \\\n"
        f"  --server {shlex.quote(visit.origin + visit.prefix)}"
        + (f" --machine={shlex.quote(machine)}" if machine else "")
    )
    collector = html.A(_COLLECTOR, href=visit.to(f"{API}/collector"))
    return [
        blocks.card(
            "From a shell",
            blocks.copyable(curl, "the curl line"),
            about="With a token from: nodegauge token create NAME --role upload",
            width=6,
        ),
        blocks.card(
            "From a job",
            blocks.copyable(script, "the job script"),
            about=html.Span(["With ", collector, " beside it, and the token in NODEGAUGE_TOKEN"]),
            width=6,
        ),
    ]

import subprocess
import sys


def test_no_command_waits_for_the_libraries_of_another():
    # The worker also relies on this: it sets up the allocator of polars before the import.
    script = (
        "import sys; from nodegauge.cli.main import create_app; create_app(); print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "nodegauge.cli.commands.parse" in loaded
    assert not loaded & {"polars", "numpy", "scipy", "sqlalchemy", "celery", "fastapi", "dash"}

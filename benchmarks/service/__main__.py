"""`python -m benchmarks.service [uploads] [table] [burst] [memory] [wide]`"""

import sys
import tempfile
from pathlib import Path

from benchmarks.service import burst, memory, table, uploads, wide

PARTS = {"uploads": uploads, "table": table, "burst": burst, "memory": memory, "wide": wide}

for name in sys.argv[1:] or PARTS:
    print(f"\n{PARTS[name].__doc__.splitlines()[0]}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        PARTS[name].measure(Path(folder))

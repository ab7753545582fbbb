"""Runs every benchmark, or the named ones, one after the other."""

import pkgutil
import subprocess
import sys
import time
from pathlib import Path

NO_BENCHMARKS = {"__main__", "screenshot"}

found = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
failed = []
for name in sys.argv[1:] or [name for name in found if name not in NO_BENCHMARKS]:
    print(f"\n== {name} ==", flush=True)
    start = time.monotonic()
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
        failed.append(name)
    print(f"\n{name} took {time.monotonic() - start:.0f} s", flush=True)
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)

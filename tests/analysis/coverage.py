"""A kind of finding or a diagnosis that the simulator does not plant needs tests of its own."""

from pathlib import Path


def without_own_tests(names):
    here = Path(__file__).parent
    return [name for name in names if not (here / f"test_{name.replace('-', '_')}.py").exists()]

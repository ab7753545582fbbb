"""The collector and the kernels' sources as one executable file."""

import importlib.util
import io
import json
import zipfile
from functools import cache
from pathlib import Path

_PACKAGE = "nodegauge_collect"
_MAIN = f"import sys\nfrom {_PACKAGE}.cli import main\nsys.exit(main())\n"


def _files(folder: Path, name: str) -> dict[str, bytes]:
    return {
        f"{name}/{path.relative_to(folder)}": path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and "__pycache__" not in path.relative_to(folder).parts
    }


@cache
def build() -> bytes:
    from nodegauge_collect.agent.offers import offers

    spec = importlib.util.find_spec(_PACKAGE)
    assert spec and spec.origin
    package = Path(spec.origin).parent
    files = {"__main__.py": _MAIN.encode()} | _files(package, _PACKAGE)
    if not (package / "kernels").is_dir():  # in a checkout they lie beside the package
        files |= _files(package.parent / "kernels", f"{_PACKAGE}/kernels")
    files["suites.json"] = json.dumps(offers(None, reaches_each_node=False)).encode()
    buffer = io.BytesIO()
    buffer.write(b"#!/usr/bin/env python3\n")
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(files):
            # ZipInfo's fixed date makes every server's copy the same, byte for byte.
            archive.writestr(zipfile.ZipInfo(name), files[name], zipfile.ZIP_DEFLATED)
    return buffer.getvalue()

"""What the person or script on the node decides. A suite, which may come from afar, cannot."""

from typing import Mapping, NamedTuple, Optional, Sequence


class RunSettings(NamedTuple):
    machine: Optional[str] = None
    node: Optional[str] = None
    tags: Mapping[str, str] = {}  # and context keys
    root: str = "/"
    topology: Optional[str] = None
    hosts: Sequence[str] = ()
    launcher: Optional[str] = None
    scratch: Optional[str] = None
    blas: Optional[str] = None
    build_dir: Optional[str] = None

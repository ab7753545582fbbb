"""GPUs, through their vendors' tools. A new tool is one file and one entry here."""

import shutil
from typing import List

from nodegauge_collect.asking import ask_together
from nodegauge_collect.node.gpus import amd_smi, nvidia_smi, rocm_smi
from nodegauge_collect.node.gpus.gpu import Gpu

# Without persistence mode nvidia-smi first starts every GPU, which takes seconds.
PATIENCE_SECONDS = 5.0
TOOLS = [
    (nvidia_smi.COMMANDS, nvidia_smi.read),
    (amd_smi.COMMANDS, amd_smi.read),
    (rocm_smi.COMMANDS, rocm_smi.read),
]


class GpuTool:
    """The first tool that sees a GPU. Sites install all of them in one image."""

    def __init__(self) -> None:
        self._tools = [tool for tool in TOOLS if shutil.which(tool[0][0][0])]

    def ask(self) -> List[Gpu]:
        """By rising address. After a tool has hung none is asked again: its driver is stuck."""
        while self._tools:
            commands, read = self._tools[0]
            answers = ask_together(commands, PATIENCE_SECONDS)
            gpus = [gpu for gpu in read(answers) if gpu.address] if answers else []
            if gpus:
                return sorted(gpus, key=lambda gpu: gpu.address)
            self._tools = self._tools[1:] if answers else []
        return []

"""Every read of /sys and /proc goes through a root, so that a captured machine can be replayed."""

import os
import re
from typing import Dict, FrozenSet, List, Optional


def members(text: str) -> FrozenSet[int]:
    spans = re.findall(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", text)
    return frozenset(n for low, high in spans for n in range(int(low), int(high or low) + 1))


class Root:
    def __init__(self, folder: str = "/") -> None:
        self.folder = folder

    def text(self, path: str) -> str:
        """A file's text; nothing if it cannot be read."""
        try:
            with open(os.path.join(self.folder, path), "rb", buffering=0) as file:
                return file.read().decode("utf-8", "replace").replace("\0", "").strip()
        except OSError:
            return ""

    def number(self, path: str) -> Optional[int]:
        text = self.text(path)
        return int(text) if re.fullmatch(r"-?[0-9]+", text) else None

    def leading(self, path: str) -> Optional[float]:
        """The number that a file such as `16.0 GT/s PCIe` begins with."""
        match = re.match(r"[0-9]{1,20}(\.[0-9]+)?", self.text(path))
        return float(match[0]) if match else None

    def names(self, path: str) -> List[str]:
        """A folder's entries, in no order."""
        try:
            return os.listdir(os.path.join(self.folder, path))
        except OSError:
            return []

    def folders(self, path: str) -> List[str]:
        """The paths of a folder's entries, with `mlx5_2` before `mlx5_10`."""
        names = sorted(self.names(path), key=lambda name: (len(name), name))
        return [f"{path}/{name}" for name in names]

    def numbered(self, path: str, prefix: str) -> List[int]:
        """The numbers of a folder's entries such as `node0` and `node8`."""
        matches = map(re.compile(prefix + "([0-9]+)").fullmatch, self.names(path))
        return sorted(int(match[1]) for match in matches if match)

    def resolved(self, path: str) -> str:
        """Where a link leads."""
        target = os.path.realpath(os.path.join(self.folder, path))
        return os.path.relpath(target, os.path.realpath(self.folder))

    def fields(self, path: str) -> Dict[str, str]:
        """The first value of each key in a file of `key: value` lines."""
        fields: Dict[str, str] = {}
        for line in self.text(path).splitlines():
            key, _, value = line.partition(":")
            fields.setdefault(key.strip(), value.strip())
        return fields

    def listed(self, path: str) -> FrozenSet[int]:
        """The members of a list such as `0-7,16`."""
        return members(self.text(path))

    def masked(self, path: str) -> FrozenSet[int]:
        """The members of a mask such as `000f000f,000f000f`."""
        digits = self.text(path).replace(",", "")
        mask = int(digits, 16) if re.fullmatch("[0-9a-f]+", digits) else 0
        return frozenset(bit for bit in range(mask.bit_length()) if mask >> bit & 1)

    def kilobytes(self, path: str, key: str) -> Optional[int]:
        """A line of a meminfo file, in bytes."""
        match = re.search(rf"\b{re.escape(key)}:\s*([0-9]+) kB", self.text(path))
        return int(match[1]) * 1024 if match else None

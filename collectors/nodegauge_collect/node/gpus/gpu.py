"""What a vendor's tool says of one GPU."""

import json
import re
from typing import Any, FrozenSet, NamedTuple, Optional

MEGA = 1e6
# Per cent of the time. Below it the clock is an idle one, and says nothing of the GPU's health.
WORKING_USE = 10


class Gpu(NamedTuple):
    address: str  # on the PCIe bus, as sysfs writes it
    model: str
    driver: str
    firmware: str
    power_cap: Optional[float]  # W
    clock_limit: Optional[float]  # Hz
    errors: Optional[float]  # ECC, corrected or not, since the driver was loaded
    working: bool
    temperature: Optional[float]
    frequency: Optional[float]
    power: Optional[float]
    throttle: FrozenSet[str]  # of thermal, power and other


def word(value: object) -> str:
    """Tools write what they do not know as N/A or in brackets."""
    text = value.strip() if isinstance(value, str) else ""
    return "" if text == "N/A" or text.startswith("[") else text[:100]


def number(value: object, scale: float = 1) -> Optional[float]:
    """Also from a text with its unit, such as `(800Mhz)`."""
    match = re.fullmatch(r"\(?([0-9]{1,15}(?:\.[0-9]+)?) ?[A-Za-z%]*\)?", str(value).strip())
    return float(match[1]) * scale if match else None


def total(*values: object) -> Optional[float]:
    known = [found for found in map(number, values) if found is not None]
    return sum(known) if known else None


def address(value: object) -> str:
    match = re.search(r"[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]", word(value).lower())
    return match[0] if match else ""


def is_working(use: object) -> bool:
    return (number(use) or 0) >= WORKING_USE


def document(text: str) -> Any:
    """The JSON among a tool's warnings, or None."""
    for start in re.finditer(r"(?m)^[\[{]", text):
        try:
            return json.JSONDecoder().raw_decode(text, start.start())[0]
        except (ValueError, RecursionError):
            continue
    return None

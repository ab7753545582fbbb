"""AMD's GPUs through the older tool, which has no throttle reasons or ECC totals in its JSON."""

from typing import Any, Dict, List

from nodegauge_collect.node.gpus.gpu import MEGA, Gpu, address, document, is_working, number, word

_SHOWN = "bus productname driverversion vbios maxpower power temp clocks use"
COMMANDS = [["rocm-smi", *(f"--show{name}" for name in _SHOWN.split()), "--json"]]


def _fields(section: Any) -> Dict[str, Any]:
    """Versions differ in capitals and in a final colon."""
    items = section.items() if isinstance(section, dict) else ()
    return {key.lower().rstrip(":"): value for key, value in items}


def _gpu(card: Dict[str, Any], system: Dict[str, Any]) -> Gpu:
    return Gpu(
        address=address(card.get("pci bus")),
        model=word(card.get("card series")),
        driver=word(system.get("driver version")),
        firmware=word(card.get("vbios version")),
        power_cap=number(card.get("max graphics package power (w)")),
        clock_limit=None,
        errors=None,
        working=is_working(card.get("gpu use (%)")),
        temperature=number(card.get("temperature (sensor junction) (c)"))
        or number(card.get("temperature (sensor edge) (c)")),
        frequency=number(card.get("sclk clock speed"), MEGA),
        power=number(card.get("average graphics package power (w)"))
        or number(card.get("current socket graphics package power (w)")),
        throttle=frozenset(),
    )


def read(answers: List[str]) -> List[Gpu]:
    sections = _fields(document(answers[0]))
    system = _fields(sections.get("system"))
    return [_gpu(_fields(card), system) for key, card in sections.items() if key.startswith("card")]

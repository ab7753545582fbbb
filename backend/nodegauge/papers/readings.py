"""What our curves say, and how they and our values differ from the paper's."""

from collections.abc import Iterable, Sequence
from statistics import geometric_mean
from typing import Literal, NamedTuple

from nodegauge.model.measurement import keys_text
from nodegauge.model.paper import Beside, Quoted
from nodegauge.model.statistics import Fit
from nodegauge.model.units import Better
from nodegauge.papers import wording
from nodegauge.papers.curves import SweptCurve, gains, grouped
from nodegauge.papers.drawing import Drawn
from nodegauge.papers.outline import Drawing
from nodegauge.papers.wording import setting, times
from nodegauge.statistics import derived

# A sentence about more curves than this is not read; the plot has them all.
MOST_DESCRIBED = 3
# Speeds this close are within what a run moves by on a quiet machine.
ALIKE = 0.05


class _Pair(NamedTuple):
    value: Beside
    better: Better
    theirs: Quoted
    ours: Quoted


def fit_of(drawing: Drawing, x: str, sweep: SweptCurve) -> Fit | None:
    if drawing.reading not in ("sqrt", "line") or len(sweep.cells) < 3:
        return None
    form: Literal["sqrt", "linear"] = "sqrt" if drawing.reading == "sqrt" else "linear"
    fit = derived.openmp_fit if form == "sqrt" else derived.frequency_fit
    line = fit(*sweep.through_every_result(x))
    return Fit(form, line.slope, line.intercept, line.r_squared) if line else None


def scaling_of(drawing: Drawing, x: str, sweep: SweptCurve) -> list[derived.ScalingPoint]:
    kind = drawing.reading
    if kind != "weak" and kind != "strong":
        return []
    medians, better = list(sweep.medians.values()), sweep.rows[0].result.better
    return derived.scaling_efficiency(sweep.numbers(x), medians, better, kind)


def _describe(drawing: Drawing, x: str, sweep: SweptCurve) -> str:
    medians, speeds, unit = sweep.medians, sweep.speeds, sweep.unit

    def at(text: str) -> str:
        return f"{wording.amount(medians[text], unit)} ({setting(x, text)})"

    first, last = next(iter(medians)), next(reversed(medians))
    if len(speeds) < 2:
        return f"is {at(first)}"
    best, worst = max(speeds, key=speeds.__getitem__), min(speeds, key=speeds.__getitem__)
    if fit := fit_of(drawing, x, sweep):
        per, step = ("× √threads", 1.0) if fit.form == "sqrt" else ("per GHz", 1e9)
        return (
            f"follows {wording.amount(fit.slope * step, unit)} {per} "
            f"{'−' if fit.intercept < 0 else '+'} {wording.amount(abs(fit.intercept), unit)} "
            f"(r² = {fit.r_squared:.2f})"
        )
    if scaled := scaling_of(drawing, x, sweep):
        share = f"{100 * scaled[-1].efficiency:.{3 if scaled[-1].efficiency >= 1 else 2}g}%"
        span = f"from {setting(x, first)} to {scaled[-1].count:,.0f}"
        return f"keeps {share} of ideal {drawing.reading} scaling {span}"
    if drawing.reading == "peak":
        return f"peaks at {at(best)}"
    if drawing.reading in ("order", "split"):
        return f"is best at {at(best)} and worst at {at(worst)}"
    return f"goes from {at(first)} to {at(last)}"


def reading(drawn: Drawn) -> str:
    drawing, sweeps, key = drawn.drawing, drawn.sweeps, drawn.drawing.compare or ""
    if pairs := drawn.pairs:
        ratios = [ratio for pair in pairs for ratio in gains(*pair).values()]
        span = " to ".join(dict.fromkeys(map(times, (min(ratios), max(ratios)))))
        baselines, others = (
            wording.listing(list(dict.fromkeys(setting(key, one.keys[key]) for one in side)), "or")
            for side in zip(*pairs, strict=True)
        )
        return f"{others} has {span} the speed of {baselines}"
    shown = sweeps if len(sweeps) <= MOST_DESCRIBED else [sweeps[0], sweeps[-1]]
    if drawing.reading == "peak":
        shown = [max(sweeps, key=lambda one: max(one.speeds.values(), default=0))]
    parts = []
    for one in shown:
        metric = one.rows[0].result.metric.replace("_", " ")
        name = drawn.name(one)
        subject = metric if len(sweeps) == 1 or name == metric else f"{metric} ({name})"
        if drawing.reading in ("weak", "strong"):
            subject = "it" if len(sweeps) == 1 else f"with {name} it"
        parts.append(f"{subject} {_describe(drawing, drawn.x, one)}")
    return "; ".join(parts)


def _scores(key: str, x: str, sweeps: Sequence[SweptCurve]) -> dict[str, float]:
    """For each value of the key, its typical speed at the places where all were measured."""
    places: dict[str, dict[str, float]] = {}
    for sweep in sweeps:
        for text, speed in sweep.speeds.items():
            keys = sweep.keys | {x: text}
            if value := keys.pop(key, None):
                places.setdefault(keys_text(keys), {})[value] = speed
    widest = max(places.values(), key=len, default={})
    whole = [place for place in places.values() if place.keys() == widest.keys()]
    return {value: geometric_mean(place[value] for place in whole) for value in widest}


def against_claim(drawn: Drawn) -> str:
    """Whether the first hardware is best and worst where the paper's was."""
    if not (claim := drawn.drawing.claim):
        return ""
    hardware = drawn.sweeps[0].keys["hardware"]
    own = [one for one in drawn.sweeps if one.keys["hardware"] == hardware]
    scores = _scores(claim.key, drawn.x, own)
    sentences = []
    for end, theirs, pick in (("best", claim.best, max), ("worst", claim.worst, min)):
        if theirs is None or theirs not in scores or len(scores) < 2:
            continue
        ours = pick(scores, key=scores.__getitem__)
        rival = pick((one for one in scores if one != theirs), key=scores.__getitem__)
        ratio = scores[theirs] / scores[rival]
        named, other = setting(claim.key, theirs), setting(claim.key, rival)
        if max(ratio, 1 / ratio) < 1 + ALIKE:
            text = f"the paper's {end}, {named}, is within {ALIKE:.0%} of {other} here"
        elif ours == theirs:
            text = f"as in the paper, the {end} is {named}: {times(ratio)} the speed of {other}"
        else:
            text = (
                f"unlike in the paper, the {end} is {other}: "
                f"{times(1 / ratio)} the speed of {named}"
            )
        sentences.append(wording.sentence(text))
    return " ".join(sentences)


def _against_machine(pairs: Sequence[_Pair]) -> str:
    told = [
        (
            (ours.value / theirs.value) ** (1 if better == "higher" else -1),
            f"{value.what}: {ours.text} against {theirs.text}",
        )
        for value, better, theirs, ours in pairs
    ]
    (low, least), (high, most) = min(told), max(told)
    span = f"from {times(low)} its speed ({least}) to {times(high)} ({most})"
    if times(low) == times(high):
        span = f"{times(low)} its speed ({'; '.join(dict.fromkeys([least, most]))})"
    return f"Against {pairs[0].theirs.machine}, {pairs[0].ours.machine} has {span}."


def against_values(values: Iterable[tuple[Beside, Better]]) -> str:
    """Our first hardware against each of the paper's machines that has a speed in common with it.

    Without any, it is the first value of another kind.
    """
    every = [
        _Pair(value, better, theirs, ours)
        for value, better in values
        for theirs in value.published
        for ours in value.ours
    ]
    pairs = [pair for pair in every if pair.ours.machine == every[0].ours.machine]
    speeds = [pair for pair in pairs if pair.better != "neither" and pair.ours.value > 0]
    if speeds or not pairs:
        by_machine = grouped(speeds, lambda pair: pair.theirs.machine)
        return " ".join(map(_against_machine, by_machine.values()))
    value, _, _, ours = pairs[0]
    published = wording.listing([f"{one.text} on {one.machine}" for one in value.published])
    return wording.sentence(f"{value.what}: {ours.text} on {ours.machine}, against {published}")

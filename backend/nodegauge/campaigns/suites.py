"""Whether a campaign fits the suites that agents offer."""

from collections.abc import Iterable, Iterator

from nodegauge.model.campaign import SITE_SUITE, OfferedSuite
from nodegauge.model.campaign_spec import Spec
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.sections import hint


def misfits(spec: Spec) -> Iterator[str]:
    """What keeps a campaign from running its suite as that is offered."""
    offered = spec.offered
    if not offered:
        return
    if offered.problem:
        yield f"suite: the agent cannot read it: {offered.problem}"
        return
    for kernel in spec.kernels:
        if kernel not in offered.kernels:
            yield f"kernels: there is no kernel {quoted(kernel)}; {hint(kernel, offered.kernels)}"
    if spec.is_network and spec.job_nodes < spec.fewest_nodes:
        yield f"nodes_per_job: a job of {spec.suite} needs at least {spec.fewest_nodes} nodes"
    if spec.max_node_hours and spec.max_node_hours < spec.job_hours * spec.job_nodes:
        yield (
            f"max_node_hours: one job alone may take {spec.job_hours * spec.job_nodes:.3g}; "
            "raise it, or lower time_limit or nodes_per_job"
        )


def can_run(spec: Spec) -> bool:
    return spec.offered is not None and not any(misfits(spec))


def check_suite(spec: Spec, offers: Iterable[OfferedSuite]) -> None:
    """A site's suite may be put in its place later."""
    known = {one.name: one for one in offers}
    if spec.suite not in known and not spec.suite.startswith(SITE_SUITE):
        advice = hint(spec.suite, [*known, f"{SITE_SUITE}NAME"])
        raise Refused(f"suite: there is no suite {quoted(spec.suite)}; {advice}")
    offered = known.get(spec.suite)
    if offered and not offered.problem and (faults := list(misfits(spec.running(offered)))):
        raise Refused("\n".join(faults))

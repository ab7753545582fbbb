import shutil
from types import SimpleNamespace

import pytest

from nodegauge_collect.node import clock, power, sampling
from nodegauge_collect.node.processors import CPUS, read_processors
from nodegauge_collect.node.sysfs import Root
from nodegauge_collect.node.temperature import Thermometer
from tests.collect import machines
from tests.collect.equipment import EDAC, PORT, RAPL, cpu_times, sampler_of
from tests.collect.machines import write
from tests.processes import eventually

HEAT = "sys/class/hwmon/hwmon1/temp1_input"


@pytest.fixture
def seconds(monkeypatch):
    """The clock of the meters, which the test sets."""
    now = SimpleNamespace(value=0.0)
    for module in (clock, power):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: now.value))
    return now


def test_counters_give_what_each_kernel_added(node):
    throttle = f"{CPUS}/cpu{{}}/thermal_throttle/{{}}_throttle_count"
    sampler = sampler_of(
        write(node, {f"{EDAC}/mc0/ce_count": 100, f"{PORT}/counters/link_downed": 9})
    )
    with sampler.sampling() as first:
        write(node, {throttle.format(cpu, "package"): 5 for cpu in (2, 3)})
        write(node, {throttle.format(3, "core"): 2, f"{EDAC}/mc0/ce_count": 103})
        write(node, {f"{PORT}/counters/link_downed": 0, f"{PORT}/counters/symbol_error": 4})
    with sampler.sampling() as second:
        pass
    keys = ("throttled", "new_memory_errors", "new_link_errors")
    assert [first[key] for key in keys] == ["7", "3", "4"]
    assert second == dict.fromkeys(keys, "0") | {"temperature": "61"}


def test_the_temperature_is_the_peak_while_it_ran(node, monkeypatch):
    seen, degrees = [], Thermometer.degrees
    monkeypatch.setattr(Thermometer, "degrees", lambda self: seen.append(degrees(self)) or seen[-1])
    with sampler_of(write(node, {HEAT: 93500})).sampling() as readings:
        eventually(lambda: seen)
        write(node, {HEAT: 70000})
    assert (readings["temperature"], seen[-1]) == ("93.5", 70)


def test_a_node_without_sensors_has_no_readings(node):
    shutil.rmtree(node / "sys")
    with sampler_of(node).sampling(gpus=True) as readings:
        pass
    assert readings == {}


@pytest.mark.parametrize(
    ("files", "degrees"),
    [
        ({"hwmon/hwmon1/name": "k10temp", "hwmon/hwmon1/temp1_input": 81250}, 81.25),
        ({"hwmon/hwmon1/temp1_input": 255000}, 60),
        ({"type": "x86_pkg_temp", "temp": 77000}, 77),
        ({"type": "acpitz", "temp": 77000}, 61),
        ({"type": "acpitz", "device/description": "Thermal Zone Skt1 TJMax", "temp": 77000}, 77),
    ],
)
def test_only_a_packages_own_sensor_counts(node, files, degrees):
    write(node / "sys/class" / ("thermal/thermal_zone3" if "type" in files else ""), files)
    assert Thermometer(Root(str(node))).degrees() == degrees


def hertz_after_work(node, seconds):
    root = Root(str(node))
    meter = clock.Clock(root, read_processors(root))
    cpu_times(node, [500] * 4)
    assert meter.working() == []
    cpu_times(node, [600, 503, 500, 599])
    seconds.value += 1
    return meter.hertz(meter.working())


def test_the_clock_is_that_of_the_cores_that_worked(node, seconds):
    for cpu, kilohertz in enumerate([3_000_000, 800_000, 800_000, 2_000_000]):
        write(node, {f"{CPUS}/cpu{cpu}/cpufreq/scaling_cur_freq": kilohertz})
    assert hertz_after_work(node, seconds) == 2.5e9
    write(node, {f"{CPUS}/cpu{cpu}/cpufreq/cpuinfo_avg_freq": 1_900_000 for cpu in range(4)})
    assert hertz_after_work(node, seconds) == 1.9e9


@pytest.mark.parametrize(("flags", "hertz"), [("fpu aperfmperf", 2.15e9), ("fpu hypervisor", None)])
def test_without_cpufreq_only_a_measured_clock_counts(tmp_path, seconds, flags, hertz):
    blocks = [
        f"processor\t: {cpu}\n{machines.XEON}\ncpu MHz\t\t: 2{cpu}00.000\nflags\t\t: {flags}\n"
        for cpu in range(4)
    ]
    machines.machine(tmp_path, "\n".join(blocks), [machines.Numa(96, (0, 1, 2, 3))])
    assert hertz_after_work(tmp_path, seconds) == hertz


def test_rapl_adds_packages_and_memory_across_a_wrap(node, seconds):
    zones = {":0": (990, 190), ":1": (0, 220), ":0:0": (10, 50), "-mmio:0": (0, 200)}
    write(node, {f"{RAPL}-mmio:0/name": "package-0"})
    write(node, {f"{RAPL}{zone}/max_energy_range_uj": 1000 * 10**6 for zone in zones})
    write(node, {f"{RAPL}{zone}/energy_uj": joules[0] * 10**6 for zone, joules in zones.items()})
    meter = power.Meter(Root(str(node)))
    assert meter.watts() is None
    write(node, {f"{RAPL}{zone}/energy_uj": joules[1] * 10**6 for zone, joules in zones.items()})
    seconds.value += 2
    assert meter.watts() == pytest.approx((200 + 220 + 40) / 2)


@pytest.mark.parametrize(
    "files",
    [
        {"sys/cray/pm_counters/power": "412 W 1709251200 us"},
        {"device/name": "power_meter", "device/power1_average": 412_000_000},
        {"name": "amd_hsmp_hwmon", "power1_input": 412_000_000},
    ],
)
def test_meters_of_the_moment(node, files):
    write(node if len(files) == 1 else node / "sys/class/hwmon/hwmon5", files)
    assert sampler_of(node).now()["power"] == "412"


def test_the_clock_of_a_kernels_start_does_not_count():
    samples = sampling.Samples()
    samples.add("frequency", 0.8e9, 2.9004e9, None, 2.9004e9)
    assert samples.readings() == {"frequency": "2900000000"}


@pytest.mark.parametrize(("cost", "pauses"), [(0, [1, 1, 1, 1.5, 2, 2]), (0.5, [1] + [50] * 5)])
def test_samples_grow_rarer_and_a_slow_sensor_is_asked_less(monkeypatch, cost, pauses):
    now, waited = SimpleNamespace(value=0.0), []

    def wait(pause):
        now.value += pause
        waited.append(pause)
        return len(waited) == len(pauses)

    def sample():
        now.value += cost

    monkeypatch.setattr(sampling, "time", SimpleNamespace(monotonic=lambda: now.value))
    sampling._repeat(sample, sampling.Pace(1, 2, 100), SimpleNamespace(wait=wait))
    assert waited == pauses

#include "harness/clock.h"

#include <math.h>
#include <sched.h>

#include "harness/files.h"
#include "harness/options.h"
#include "harness/report.h"

// Drivers round a request to one of their steps, which are 100 MHz apart at about 2 GHz.
#define ROUNDING 0.05

static double kilohertz_in(const char *file) {
    return read_number(0, "%s/sys/devices/system/cpu/cpu%d/cpufreq/%s", option_text("root", ""),
                       sched_getcpu(), file);
}

void clock_confirm(void) {
    double asked = option_real("cpu_frequency", 0);
    if (asked <= 0)
        return;
    // Only the governor `userspace` has a set speed.
    double set = kilohertz_in("scaling_setspeed");
    double held = 1e3 * (set > 0 ? set : kilohertz_in("scaling_max_freq"));
    if (fabs(held - asked) > ROUNDING * asked)
        skip("the clock was to be %.0f MHz but stayed at %.0f; the site does not allow the change",
             asked / 1e6, held / 1e6);
    tag("purpose", "clock-sweep");
    context("cpu_frequency", "%.0f", held);
}

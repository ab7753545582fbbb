#include "harness/timing.h"

#include <time.h>

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    static time_t origin; // keeps the nanoseconds, which a double would lose after months of uptime
    if (!origin)
        origin = time.tv_sec;
    return (double)(time.tv_sec - origin) + 1e-9 * (double)time.tv_nsec;
}

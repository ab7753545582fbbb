#include "harness/team.h"

#include <errno.h>
#include <omp.h>
#include <sched.h>

#include "harness/files.h"
#include "harness/group.h"
#include "harness/language.h"
#include "harness/options.h"
#include "harness/pattern.h"
#include "harness/report.h"

enum { MOST_CPUS = 8192, MOST_SIBLINGS = 8 };

#define TOPOLOGY "/sys/devices/system/cpu/cpu%d/topology/"

typedef struct {
    int socket, name, width, cpus[MOST_SIBLINGS];
} Core;

typedef struct {
    cpu_set_t parts[MOST_CPUS / CPU_SETSIZE];
} Cpuset;

static Core cores[MOST_CPUS];
static int core_count;

static Cpuset allowed_cpus(void) {
    Cpuset set;
    if (sched_getaffinity(0, sizeof set, set.parts) != 0)
        fail("cannot read the cpuset: %s", strerror(errno));
    return set;
}

static int core_of(int cpu) {
    return (int)read_number(cpu, TOPOLOGY "thread_siblings_list", cpu);
}

int current_core(void) {
    return core_of(sched_getcpu());
}

static int by_socket(const void *left, const void *right) {
    const Core *a = left, *b = right;
    return a->socket != b->socket ? a->socket - b->socket : a->name - b->name;
}

// Once only, since pinning narrows the cpuset.
static void find_cores(void) {
    if (core_count)
        return;
    Cpuset allowed = allowed_cpus();
    for (int cpu = 0; cpu < MOST_CPUS; cpu++) {
        if (!CPU_ISSET_S(cpu, sizeof allowed, allowed.parts))
            continue;
        int name = core_of(cpu);
        Core *core = cores;
        while (core < cores + core_count && core->name != name)
            core++;
        if (core == cores + core_count) {
            int socket = (int)read_number(0, TOPOLOGY "physical_package_id", cpu);
            cores[core_count++] = (Core){.socket = socket, .name = name};
        }
        if (core->width < MOST_SIBLINGS)
            core->cpus[core->width++] = cpu;
    }
    qsort(cores, core_count, sizeof *cores, by_socket);
}

// Spreads `count` threads evenly over the first `usable` cores, and so over the sockets.
// False if they do not fit, as when ranks outnumber the CPUs; they then stay unpinned.
static bool pin(int index, int count, int per_core, int usable) {
    int needed = (count + per_core - 1) / per_core;
    const Core *core = &cores[(long)(index / per_core) * usable / needed];
    if (index % per_core >= core->width)
        return false;
    Cpuset one = {0};
    CPU_SET_S(core->cpus[index % per_core], sizeof one, one.parts);
    return sched_setaffinity(0, sizeof one, one.parts) == 0;
}

static int needed_per_core(int count, int usable) {
    return (count + usable - 1) / usable;
}

void pin_process(int index, int count) {
    find_cores();
    int per_core = needed_per_core(count, core_count);
    if (per_core <= cores[0].width)
        pin(index, count, per_core, core_count);
}

Team team_start(void) {
    find_cores();
    int spare = (int)option_number("spare_cores", 0), usable = core_count - spare;
    if (usable < 1)
        skip("no core is left when %d of %d are spared", spare, core_count);
    Share share = group_cpu_share();
    int threads = (int)option_number("threads", 1), count = threads * share.count;
    int asked = (int)MIN(option_number("threads_per_core", 1), threads);
    int per_core = MAX(asked, needed_per_core(count, usable));

    omp_set_dynamic(0);
    omp_set_num_threads(threads);
    int started = 0, pinned = 0;
#pragma omp parallel reduction(+ : started, pinned)
    {
        started++;
        if (per_core <= cores[0].width)
            pinned += pin(share.index * threads + omp_get_thread_num(), count, per_core, usable);
    }
    if (started != threads)
        fail("OpenMP started %d threads and not %d", started, threads);
    tag("threads", "%d", threads);
    tag("threads_per_core", "%d", per_core);
    if (spare)
        tag("spare_cores", "%d", spare);
    if (pinned != threads)
        context("pinned", "false");
    return (Team){threads, per_core};
}

uint64_t cpuset_fingerprint(void) {
    // Containers on one computer have their own host names, and the same boot.
    struct {
        Cpuset allowed;
        char boot[64];
    } place = {allowed_cpus(), ""};
    read_line(place.boot, sizeof place.boot, "/proc/sys/kernel/random/boot_id");
    uint64_t fingerprint = 0;
    for (size_t i = 0; i < sizeof place; i++)
        fingerprint = scramble(fingerprint + ((const unsigned char *)&place)[i]);
    return fingerprint;
}

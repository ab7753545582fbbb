// Reading and writing an array that fits one level of the memory hierarchy.
#include <omp.h>
#include <stdio.h>

#include "harness/kernel.h"
#include "vector/paths.h"

enum { CACHE_MULTIPLE = 8 };

typedef struct {
    const VectorPath *path;
    Stores stores;
    char *data;
    size_t count, stride; // doubles of a thread, and bytes from one thread's to the next's
    uint64_t sum;         // of the words of a thread
    double written;
    long wrong;
} Sweep;

static void *own_part(const Sweep *sweep) {
    return sweep->data + omp_get_thread_num() * sweep->stride;
}

static void read_passes(void *state, long passes) {
    Sweep *sweep = state;
    long wrong = 0;
#pragma omp parallel reduction(+ : wrong)
    wrong += sweep->path->read(own_part(sweep), sweep->count, passes) != sweep->sum * passes;
    sweep->wrong += wrong;
}

static void write_passes(void *state, long passes) {
    Sweep *sweep = state;
#pragma omp parallel
    sweep->path->write(sweep->stores, own_part(sweep), sweep->count, sweep->written + 1, passes);
    sweep->written += (double)passes;
}

static Timing measure_best_path(Sweep *sweep, void (*work)(void *, long)) {
    Task task = {.work = work, .state = sweep};
    choose_vector_path(&task, &sweep->path);
    return measure(task);
}

static void measure_read(Sweep *sweep, double bytes) {
#pragma omp parallel
    pattern_fill(own_part(sweep), sweep->count * 8, 1);
    sweep->sum = 0;
    for (size_t i = 0; i < sweep->count; i++)
        sweep->sum += ((const uint64_t *)sweep->data)[i];
    Timing timing = measure_best_path(sweep, read_passes);
    if (sweep->wrong)
        fail("%ld reads gave the wrong sum", sweep->wrong);
    drop_key("stores");
    report_rate("read", bytes, "B/s", timing);
}

static void measure_write(Sweep *sweep, double bytes, Stores stores) {
    sweep->stores = stores;
    Timing timing = measure_best_path(sweep, write_passes);
    long wrong = 0;
#pragma omp parallel reduction(+ : wrong)
    {
        const double *values = own_part(sweep);
        for (size_t i = 0; i < sweep->count; i++)
            wrong += values[i] != sweep->written;
    }
    if (wrong)
        fail("%ld elements do not hold what was written", wrong);
    tag("stores", stores == STREAMING ? "streaming" : "regular");
    report_rate("write", bytes, "B/s", timing);
}

// Level 0 is memory.
static void measure_level(int level, size_t bytes_each, int threads) {
    // A huge page of its own keeps each thread's part near it.
    size_t stride = (bytes_each + 2 * MIB - 1) / (2 * MIB) * 2 * MIB;
    Buffer buffer = buffer_map_for_team(stride * threads, stride, threads);
    Sweep sweep = {.data = buffer.data, .stride = stride};
    sweep.count = bytes_each / 8 / VECTOR_BLOCK * VECTOR_BLOCK;
#pragma omp parallel
    memset(own_part(&sweep), 0, bytes_each);
    tag_placement(buffer.data);
    if (level)
        tag("level", "L%d", level);
    else
        tag("level", "%s", memory_kind(buffer.data));
    double bytes = 8.0 * (double)sweep.count * threads;
    tag_size("working_set", bytes_each * threads);

    measure_read(&sweep, bytes);
    measure_write(&sweep, bytes, REGULAR);
    if (!level && sweep.path->has_streaming_stores)
        measure_write(&sweep, bytes, STREAMING);
    buffer_unmap(buffer);
}

static void run_memory_bandwidth(void) {
    Team team = team_start();
    Numbers caches = option_numbers("caches");
    size_t last_total = option_number("last_cache_total", 0);
    bool all = option_has("level", "all"), measured = false;
    for (int level = 1; level <= caches.count; level++) {
        char name[16];
        snprintf(name, sizeof name, "l%d", level);
        size_t bytes = working_set_in_cache(level) / team.threads_per_core;
        bool fits = level < caches.count || bytes * team.threads <= last_total;
        if (fits && (all || option_has("level", name))) {
            measure_level(level, bytes, team.threads);
            measured = true;
        }
    }
    if (all || option_has("level", "memory")) {
        size_t seen = caches.count ? caches.values[caches.count - 1] * team.threads : 0;
        size_t bytes = working_set_beyond(MIN(seen, last_total), CACHE_MULTIPLE);
        measure_level(0, bytes / team.threads / (4 * KIB) * 4 * KIB, team.threads);
    } else if (!measured) {
        skip("this node has no %s cache that holds %d threads' arrays", option_text("level", ""),
             team.threads);
    }
}

KERNEL("memory-bandwidth", run_memory_bandwidth)

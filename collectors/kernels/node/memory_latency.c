// One load after another, each at the address that the last one gave, in an order that no
// prefetcher can guess.
#include <unistd.h>

#include "harness/kernel.h"
#include "node/plateaus.h"

enum { CACHE_MULTIPLE = 8, LEAST_CACHE_MULTIPLE = 3, LOADS_PER_ITERATION = 16 };
// One thread touches and links the whole chain, at up to two seconds for this much.
#define LONG_CHAIN GIB
// Enough to settle any cache that we look inside.
enum { MOST_WARMING_LOADS = 1 << 18 };

typedef struct {
    char *data;
    size_t line, lines;
    void **position;
    uint64_t loads;
} Chain;

// The line that the chain visits at a step. Multiplying by an odd number and folding the high bits
// down both permute the numbers below a power of two; repeating that until the result is in range
// permutes the range.
static void **visited_at(const Chain *chain, uint64_t step) {
    int bits = 64 - __builtin_clzl(chain->lines - 1);
    uint64_t mask = ((uint64_t)1 << bits) - 1, index = step % chain->lines;
    do {
        for (int round = 0; round < 3; round++) {
            index = (index * 0x9e3779b97f4a7c15U + 1) & mask;
            index ^= index >> (bits + 1) / 2;
        }
    } while (index >= chain->lines);
    return (void **)(chain->data + index * chain->line);
}

static void chase(void *state, long iterations) {
    Chain *chain = state;
    void **position = chain->position;
    for (long load = 0; load < iterations * LOADS_PER_ITERATION; load++)
        position = *position;
    chain->position = position;
    chain->loads += iterations * LOADS_PER_ITERATION;
}

static Timing measure_chain(Buffer buffer, size_t bytes) {
    long line = sysconf(_SC_LEVEL1_DCACHE_LINESIZE);
    Chain chain = {.data = buffer.data, .line = MAX(line, 64)};
    chain.lines = bytes / chain.line;
    chain.position = visited_at(&chain, 0);
    for (uint64_t step = 1; step <= chain.lines; step++)
        chain.position = *chain.position = visited_at(&chain, step);

    chase(&chain, MIN(chain.lines, MOST_WARMING_LOADS) / LOADS_PER_ITERATION);
    Timing timing = measure((Task){.work = chase, .state = &chain});
    if (chain.position != visited_at(&chain, chain.loads))
        fail("a chain through %zu bytes led to the wrong address", bytes);
    return timing;
}

static void measure_curve(Buffer buffer) {
    size_t sizes[MOST_POINTS];
    Timing timings[MOST_POINTS];
    double latencies[MOST_POINTS];
    int points = 0;
    for (size_t bytes = 0; bytes < buffer.bytes; points++) {
        bytes = (points % 2 ? 6 * KIB : 4 * KIB) << points / 2;
        sizes[points] = bytes = MIN(bytes, buffer.bytes);
        timings[points] = measure_chain(buffer, bytes);
        latencies[points] = timings[points].seconds;
        tag_size("working_set", bytes);
        report_time("latency", LOADS_PER_ITERATION, timings[points]);
    }
    drop_key("working_set");

    Plateau plateaus[MOST_LEVELS];
    int levels = find_plateaus(latencies, points, plateaus);
    for (int level = 0; level < levels; level++) {
        tag("level", "L%d", level + 1);
        report_time("latency", LOADS_PER_ITERATION, timings[plateaus[level].middle]);
        report_value("capacity", (double)sizes[plateaus[level].last], "B");
    }
}

// A line returns only after all others, so even the least multiple leaves few of them in the cache.
static size_t chain_bytes(size_t last_cache) {
    size_t bytes = working_set_beyond(last_cache, CACHE_MULTIPLE);
    size_t enough = MAX(LONG_CHAIN, LEAST_CACHE_MULTIPLE * last_cache);
    return option_text("working_set", NULL) ? bytes : MIN(bytes, enough);
}

static void run_memory_latency(void) {
    pin_process(0, 1);
    Numbers caches = option_numbers("caches");
    size_t last_cache = caches.count ? caches.values[caches.count - 1] : 0;
    Buffer buffer = buffer_map(chain_bytes(last_cache));
    memset(buffer.data, 0, buffer.bytes);
    tag("threads", "1");
    tag_placement(buffer.data);

    if (option_has("points", "curve")) {
        measure_curve(buffer);
    } else {
        for (int level = 1; level <= caches.count; level++) {
            tag("level", "L%d", level);
            size_t bytes = working_set_in_cache(level);
            if (bytes <= buffer.bytes)
                report_time("latency", LOADS_PER_ITERATION, measure_chain(buffer, bytes));
        }
    }
    if (buffer.bytes >= LEAST_CACHE_MULTIPLE * last_cache) {
        tag("level", "%s", memory_kind(buffer.data));
        report_time("latency", LOADS_PER_ITERATION, measure_chain(buffer, buffer.bytes));
    }
    buffer_unmap(buffer);
}

KERNEL("memory-latency", run_memory_latency)

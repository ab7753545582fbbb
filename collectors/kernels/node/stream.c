// McCalpin's four loops. As in STREAM, only the bytes that a loop names are counted.
#include <omp.h>

#include "harness/kernel.h"
#include "vector/paths.h"

// STREAM's rule: each of the three arrays is four times the last cache.
enum { CACHE_MULTIPLE = 3 * 4 };
// Arrays a power of two apart would fight over cache sets and DRAM banks. A gap of 64 KiB and a
// part of a page gave 5% more than the part alone.
enum { STAGGER = 131 * VECTOR_BLOCK };
// Inside a memory-side cache, page conflicts show only if a good part of it is used.
#define MOST_OF_SIDE_CACHE (8 * GIB)

typedef struct {
    const VectorPath *path;
    Operation operation;
    Stores stores;
    double *a, *b, *c;
    size_t count;
    int threads;
} Stream;

static const struct {
    const char *name;
    int arrays;
} operations[] = {
    [COPY] = {"copy", 2}, [SCALE] = {"scale", 2}, [ADD] = {"add", 3}, [TRIAD] = {"triad", 3}};

static size_t start_of(const Stream *stream, int thread) {
    return stream->count / VECTOR_BLOCK * thread / stream->threads * VECTOR_BLOCK;
}

// Whole numbers, so that every result is exact with or without a fused multiply-add.
static double b_at(size_t i) {
    return (double)(int)(i % 65536 + 1);
}

static double c_at(size_t i) {
    return (double)(int)(i / 1024 % 65536 + 65536 * 3);
}

static void first_touch(Stream *stream) {
#pragma omp parallel
    {
        int thread = omp_get_thread_num();
        for (size_t i = start_of(stream, thread), end = start_of(stream, thread + 1); i < end;
             i++) {
            stream->a[i] = 0;
            stream->b[i] = b_at(i);
            stream->c[i] = c_at(i);
        }
    }
}

static void run_passes(void *state, long passes) {
    const Stream *stream = state;
#pragma omp parallel
    {
        int thread = omp_get_thread_num();
        size_t start = start_of(stream, thread), count = start_of(stream, thread + 1) - start;
        for (long pass = 0; pass < passes; pass++)
            stream->path->stream(stream->operation, stream->stores, stream->a + start,
                                 stream->b + start, stream->c + start, count);
    }
}

// Each operation leaves other values than the one before it, so a loop that did nothing fails.
static void check(const Stream *stream) {
    double of_b = stream->operation == SCALE ? STREAM_SCALAR : 1;
    double of_c = stream->operation == TRIAD ? STREAM_SCALAR : stream->operation == ADD;
    size_t wrong = 0;
#pragma omp parallel for schedule(static) reduction(+ : wrong)
    for (size_t i = 0; i < stream->count; i++)
        wrong += stream->a[i] != of_b * b_at(i) + of_c * c_at(i);
    if (wrong)
        fail("%s computed %zu of %zu elements wrongly", operations[stream->operation].name, wrong,
             stream->count);
}

static void measure_operations(Stream *stream, Stores stores) {
    Task task = {.work = run_passes, .state = stream};
    stream->stores = stores;
    stream->operation = TRIAD;
    choose_vector_path(&task, &stream->path);
    tag("stores", stores == STREAMING ? "streaming" : "regular");
    for (stream->operation = COPY; stream->operation <= TRIAD; stream->operation++) {
        Timing timing = measure(task);
        check(stream);
        double bytes = 8.0 * (double)stream->count * operations[stream->operation].arrays;
        report_rate(operations[stream->operation].name, bytes, "B/s", timing);
    }
}

static size_t working_set(void) {
    size_t bytes = working_set_beyond(option_number("last_cache_total", 0), CACHE_MULTIPLE);
    size_t inside = MIN((size_t)option_number("side_cache", 0) / 2, MOST_OF_SIDE_CACHE);
    bool given = option_text("working_set", NULL);
    return !given && inside > bytes && inside < memory_room() ? inside : bytes;
}

static void run_stream(void) {
    Stream stream = {.threads = team_start().threads};
    size_t bytes = working_set();
    stream.count = bytes / (3 * sizeof(double)) / VECTOR_BLOCK * VECTOR_BLOCK;
    if (stream.count < (size_t)stream.threads * VECTOR_BLOCK)
        skip("a working set of %zu bytes is too small for %d threads", bytes, stream.threads);
    Buffer buffer = buffer_map_for_team(3 * (stream.count + STAGGER) * sizeof(double),
                                        bytes / 3 / stream.threads, stream.threads);
    stream.a = buffer.data;
    stream.b = stream.a + stream.count + STAGGER;
    stream.c = stream.b + stream.count + STAGGER;
    first_touch(&stream);
    tag_placement(buffer.data);
    tag_size("working_set", bytes);

    bool streaming =
        option_has("stores", "streaming") && vector_paths().paths[0]->has_streaming_stores;
    if (streaming)
        measure_operations(&stream, STREAMING);
    if (!streaming || option_has("stores", "regular"))
        measure_operations(&stream, REGULAR);
    buffer_unmap(buffer);
}

KERNEL("stream", run_stream)

// Each OpenMP target device in turn: copies both ways, an empty launch, and a triad in its memory.
#include <omp.h>

#include "harness/kernel.h"

// Each of the triad's arrays; far beyond any device's caches.
#define TRIAD_BYTES (256 * MIB)

typedef struct {
    int number;
    size_t bytes;
    char *host;
    double *a, *b, *c; // on the device
} Device;

#pragma omp declare target
int on_a_cpu(void) {
    return 1;
}

#pragma omp declare variant(on_a_cpu) match(device = {kind(cpu)})
int is_cpu(void) {
    return 0;
}
#pragma omp end declare target

// Compilers can treat the host as a device, for testing. Its figures must not pass for a GPU's.
static void tag_device(int number) {
    int cpu = 0;
#pragma omp target device(number) map(from : cpu)
    cpu = is_cpu();
    tag("device_kind", cpu ? "cpu" : "accelerator");
    context("device", "%d", number);
}

static void *allocate_on(int number, size_t bytes) {
    void *data = omp_target_alloc(bytes, number);
    if (!data)
        skip("device %d cannot give %zu MiB", number, bytes / MIB);
    return data;
}

static void copy(void *to, int to_device, void *from, int from_device, size_t bytes) {
    if (omp_target_memcpy(to, from, bytes, 0, 0, to_device, from_device) != 0)
        fail("a copy of %zu bytes between host and device failed", bytes);
}

static void copy_in(void *state, long iterations) {
    const Device *d = state;
    for (long i = 0; i < iterations; i++)
        copy(d->a, d->number, d->host, omp_get_initial_device(), d->bytes);
}

static void copy_out(void *state, long iterations) {
    const Device *d = state;
    for (long i = 0; i < iterations; i++)
        copy(d->host, omp_get_initial_device(), d->a, d->number, d->bytes);
}

static void measure_copies(int number, size_t bytes) {
    Buffer buffer = buffer_map(bytes);
    Device d = {.number = number, .bytes = bytes, .host = buffer.data};
    d.a = allocate_on(number, bytes);
    pattern_fill(d.host, bytes, bytes);
    Timing in = measure((Task){.work = copy_in, .state = &d});
    memset(d.host, 0, bytes);
    Timing out = measure((Task){.work = copy_out, .state = &d});
    if (!pattern_holds(d.host, bytes, bytes))
        fail("%zu bytes came back from device %d damaged", bytes, number);
    tag_size("transfer_size", bytes);
    report_rate("to_device", (double)bytes, "B/s", in);
    report_rate("from_device", (double)bytes, "B/s", out);
    drop_key("transfer_size");
    omp_target_free(d.a, number);
    buffer_unmap(buffer);
}

static void launch(void *state, long iterations) {
    const Device *d = state;
    double *a = d->a;
    for (long i = 0; i < iterations; i++) {
#pragma omp target device(d->number) is_device_ptr(a)
        a[0] = 0;
    }
}

static void triad(void *state, long iterations) {
    const Device *d = state;
    double *a = d->a, *b = d->b, *c = d->c;
    long count = (long)(d->bytes / sizeof *a);
    for (long pass = 0; pass < iterations; pass++) {
#pragma omp target teams distribute parallel for device(d->number) is_device_ptr(a, b, c)
        for (long i = 0; i < count; i++)
            a[i] = b[i] + 3 * c[i];
    }
}

// As when a program offloads one loop: its two operands travel in, and its result out.
static void triad_with_transfers(void *state, long iterations) {
    const Device *d = state;
    int host = omp_get_initial_device();
    for (long pass = 0; pass < iterations; pass++) {
        copy(d->b, d->number, d->host, host, d->bytes);
        copy(d->c, d->number, d->host, host, d->bytes);
        triad(state, 1);
        copy(d->host + d->bytes, host, d->a, d->number, d->bytes);
    }
}

static void measure_kernels(int number) {
    Buffer buffer = buffer_map(2 * TRIAD_BYTES);
    Device d = {.number = number, .bytes = TRIAD_BYTES, .host = buffer.data};
    double *values = buffer.data;
    long count = TRIAD_BYTES / sizeof *values;
    for (long i = 0; i < count; i++)
        values[i] = (double)i + 1;
    double **arrays[] = {&d.a, &d.b, &d.c};
    for (int i = 0; i < COUNT(arrays); i++) {
        *arrays[i] = allocate_on(number, TRIAD_BYTES);
        copy(*arrays[i], number, values, omp_get_initial_device(), TRIAD_BYTES);
    }
    Timing launching = measure((Task){.work = launch, .state = &d});
    Timing streaming = measure((Task){.work = triad, .state = &d});
    Timing moving = measure((Task){.work = triad_with_transfers, .state = &d});
    for (long i = 0; i < count; i++)
        if (values[count + i] != 4 * ((double)i + 1))
            fail("device %d computed element %ld of the triad wrongly", number, i);
    report_time("launch_overhead", 1, launching);
    tag_size("working_set", 3 * TRIAD_BYTES);
    report_rate("triad", 3.0 * TRIAD_BYTES, "B/s", streaming);
    report_rate("triad_with_transfers", 3.0 * TRIAD_BYTES, "B/s", moving);
    drop_key("working_set");
    for (int i = 0; i < COUNT(arrays); i++)
        omp_target_free(*arrays[i], number);
    buffer_unmap(buffer);
}

static void run_offload(void) {
    int devices = omp_get_num_devices();
    if (devices == 0)
        skip("OpenMP finds no device. If the node has one, name its compiler and flags in "
             "$NODEGAUGE_OFFLOAD_CC");
    Numbers sizes = option_numbers("transfer_size");
    for (int number = 0; number < devices; number++) {
        tag_device(number);
        for (int i = 0; i < sizes.count; i++)
            measure_copies(number, sizes.values[i]);
        measure_kernels(number);
    }
}

KERNEL("offload", run_offload)

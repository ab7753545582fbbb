// Every thread multiplies matrices of its own. Nothing is shared, so the node's figure is the sum
// of its cores at full load, and each core's own time shows whether it is the slow one.
#include <dlfcn.h>
#include <omp.h>

#include "harness/kernel.h"
#include "node/multiply.h"

// Far above the rounding of sums of a few thousand terms near 1, far below one wrong term.
#define TOLERANCE_PER_TERM 1e-11
// Our product cannot pass the peak by more than the clock varies between the two. A BLAS may have
// wider vectors than the path that was asked for, or a matrix unit.
#define MOST_OWN_SHARE 1.5
#define MOST_BLAS_SHARE 32.0
// Turns of the peak's loop in one iteration: enough to dwarf the reading of the clock.
enum { PEAK_TURNS = 1024 };
enum { MOST_TRIES = 3 };

typedef void BlasDgemm(const char *, const char *, const long *, const long *, const long *,
                       const double *, const double *, const long *, const double *, const long *,
                       const double *, double *, const long *, size_t, size_t);

typedef struct {
    double *a, *b, *c, *room;
    double samples[MOST_REPETITIONS]; // the latest ones
    int core;
} Worker;

typedef struct {
    const VectorPath *path;
    BlasDgemm *blas;
    long n, width, calls, wrong;
    Team team;
    Worker *workers;
} Dgemm;

static void peak_loop(void *state, long iterations) {
    Dgemm *dgemm = state;
    double expected = (double)iterations * PEAK_TURNS * dgemm->path->flops_per_iteration;
    long wrong = 0;
#pragma omp parallel reduction(+ : wrong)
    {
        Worker *own = &dgemm->workers[omp_get_thread_num()];
        double start = now();
        wrong += dgemm->path->multiply_add(iterations * PEAK_TURNS) != expected;
        own->samples[dgemm->calls % MOST_REPETITIONS] = (now() - start) / (double)iterations;
    }
    dgemm->calls++;
    dgemm->wrong += wrong;
}

static Timing own_timing(const Dgemm *dgemm, int thread, long repetitions) {
    double samples[MOST_REPETITIONS];
    for (long i = 0; i < repetitions; i++)
        samples[i] = dgemm->workers[thread].samples[(dgemm->calls - 1 - i) % MOST_REPETITIONS];
    return timing_of(samples, repetitions);
}

// By the slowest thread's own clock. Beside other work, the team waits whole time slices for a
// thread to start, and that would pass for the time of the loop.
static Timing measure_peak(Dgemm *dgemm) {
    Timing team = measure((Task){.work = peak_loop, .state = dgemm}), slowest = {0};
    if (dgemm->wrong)
        fail("the multiply-add loop miscounted %ld times", dgemm->wrong);
    for (int thread = 0; thread < dgemm->team.threads; thread++) {
        Timing own = own_timing(dgemm, thread, team.repetitions);
        slowest = own.seconds > slowest.seconds ? own : slowest;
    }
    slowest.watts = team.watts;
    return slowest;
}

static double peak_work(const Dgemm *dgemm) {
    return (double)PEAK_TURNS * dgemm->path->flops_per_iteration * dgemm->team.threads;
}

static void multiply_own(const Dgemm *dgemm, Worker *own) {
    static const double one = 1, zero = 0;
    const long *n = &dgemm->n; // read rightly as 32 or 64 bits on a little-endian machine
    if (dgemm->blas)           // which stores by columns, and so sees each matrix transposed
        dgemm->blas("N", "N", n, n, n, &one, own->b, n, own->a, n, &zero, own->c, n, 1, 1);
    else
        multiply(dgemm->path, *n, dgemm->width, own->a, own->b, own->c, own->room);
}

static void multiply_all(void *state, long iterations) {
    Dgemm *dgemm = state;
#pragma omp parallel
    {
        Worker *own = &dgemm->workers[omp_get_thread_num()];
        double start = now();
        for (long i = 0; i < iterations; i++)
            multiply_own(dgemm, own);
        own->samples[dgemm->calls % MOST_REPETITIONS] = (now() - start) / (double)iterations;
    }
    dgemm->calls++;
}

static void times_vector(long n, const double *matrix, const double *vector, double *product) {
    for (long i = 0; i < n; i++) {
        product[i] = 0;
        for (long j = 0; j < n; j++)
            product[i] += matrix[i * n + j] * vector[j];
    }
}

static void fill_random(double *values, long count, uint64_t seed, double least) {
    for (long i = 0; i < count; i++)
        values[i] = least + 0x1p-53 * (double)(int64_t)(scramble((seed << 40) + i) >> 11);
}

// Freivalds' check: c x = a (b x) for a random x. It then clears c for whoever multiplies next.
static void check_product(long n, Worker *own) {
    double *x = allocate(4 * n, sizeof *x), *bx = x + n, *abx = bx + n, *cx = abx + n;
    fill_random(x, n, 3, 1);
    times_vector(n, own->b, x, bx);
    times_vector(n, own->a, bx, abx);
    times_vector(n, own->c, x, cx);
    for (long i = 0; i < n; i++)
        if (!(fabs(abx[i] - cx[i]) <= TOLERANCE_PER_TERM * (double)n))
            fail("core %d computed row %ld of the product wrongly", own->core, i);
    memset(own->c, 0, n * n * sizeof *own->c);
    free(x);
}

static void report_cores(const Dgemm *dgemm, double flops, long repetitions) {
    double rate = 0;
    tag("scope", "core");
    for (int thread = 0; thread < dgemm->team.threads; thread++) {
        Timing timing = own_timing(dgemm, thread, repetitions);
        rate += flops / timing.seconds;
        if ((thread + 1) % dgemm->team.threads_per_core == 0) {
            context("core", "%d", dgemm->workers[thread].core);
            report_derived("flops", rate, "flop/s", timing);
            rate = 0;
        }
    }
    drop_key("core");
    drop_key("scope");
}

static Timing measure_product(Dgemm *dgemm) {
    Timing timing = measure((Task){.work = multiply_all, .state = dgemm});
#pragma omp parallel
    check_product(dgemm->n, &dgemm->workers[omp_get_thread_num()]);
    return timing;
}

static double product_work(const Dgemm *dgemm) {
    return 2 * pow((double)dgemm->n, 3) * dgemm->team.threads;
}

static double peak_share(const Dgemm *dgemm, Timing product, Timing peak) {
    return (product_work(dgemm) / product.seconds) / (peak_work(dgemm) / peak.seconds);
}

static void check_share(double share, double most) {
    if (share > most)
        fail("the product came out %.3g times as fast as the peak, which cannot be", share);
}

static void report_product(const Dgemm *dgemm, const char *library, Timing product, Timing peak) {
    tag("library", "%s", library);
    report_rate("flops", product_work(dgemm), "flop/s", product);
    report_derived("peak_share", peak_share(dgemm, product, peak), "1", product);
    report_cores(dgemm, product_work(dgemm) / dgemm->team.threads, product.repetitions);
}

static BlasDgemm *load_blas(const char *library) {
    // Each of our threads makes a call of its own, so the library must start none.
    static const char *const variables[] = {"OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS",
                                            "BLIS_NUM_THREADS", "OMP_NUM_THREADS"};
    for (int i = 0; i < COUNT(variables); i++)
        setenv(variables[i], "1", 1);
    void *handle = dlopen(library, RTLD_NOW);
    void *function = handle ? dlsym(handle, "dgemm_") : NULL;
    if (!function)
        skip("our own kernel ran, but the BLAS cannot be used: %s", dlerror());
    return (BlasDgemm *)function;
}

static Buffer prepare_workers(Dgemm *dgemm) {
    long n = dgemm->n, matrix = (n * n + VECTOR_BLOCK - 1) / VECTOR_BLOCK * VECTOR_BLOCK;
    size_t bytes = (3 * matrix + multiply_room(n, dgemm->width)) * sizeof(double);
    size_t stride = (bytes + 2 * MIB - 1) / (2 * MIB) * 2 * MIB;
    Buffer buffer = buffer_map_for_team(stride * dgemm->team.threads, stride, dgemm->team.threads);
#pragma omp parallel
    {
        Worker *own = &dgemm->workers[omp_get_thread_num()];
        own->core = current_core();
        own->a = memset((char *)buffer.data + stride * omp_get_thread_num(), 0, bytes);
        own->b = own->a + matrix;
        own->c = own->b + matrix;
        own->room = own->c + matrix;
        fill_random(own->a, n * n, 1, -0.5);
        fill_random(own->b, n * n, 2, -0.5);
    }
    return buffer;
}

static void run_dgemm(void) {
    Dgemm dgemm = {.team = team_start(), .n = option_number("size", 512)};
    dgemm.path = vector_paths().paths[0];
    record_vector_path(dgemm.path);
    Numbers caches = option_numbers("caches");
    dgemm.width =
        multiply_width(caches.count > 1 ? caches.values[1] / dgemm.team.threads_per_core : 0);

    dgemm.workers = allocate(dgemm.team.threads, sizeof *dgemm.workers);
    Buffer buffer = prepare_workers(&dgemm);

    // A peak that the product passes was disturbed, and says nothing of the node.
    Timing peak, product;
    int tries = 0;
    do {
        peak = measure_peak(&dgemm);
        product = measure_product(&dgemm);
    } while (peak_share(&dgemm, product, peak) > 1 && ++tries < MOST_TRIES);
    check_share(peak_share(&dgemm, product, peak), MOST_OWN_SHARE);
    report_rate("peak_flops", peak_work(&dgemm), "flop/s", peak);

    tag_placement(buffer.data);
    tag("size", "%ld", dgemm.n);
    report_product(&dgemm, "own", product, peak);
    const char *library = option_text("blas", NULL);
    if (library) {
        dgemm.blas = load_blas(library);
        drop_key("vector_path");
        product = measure_product(&dgemm);
        check_share(peak_share(&dgemm, product, peak), MOST_BLAS_SHARE);
        report_product(&dgemm, basename(library), product, peak);
    }
    buffer_unmap(buffer);
    free(dgemm.workers);
}

KERNEL("dgemm", run_dgemm)

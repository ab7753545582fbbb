#include "expect.h"
#include "node/multiply.h"

// The AVX-512 path's source at its own width, in whatever instructions this machine has.
extern const VectorPath wide_path;

enum { LENGTH = 3 * VECTOR_BLOCK };

static void check_stream(const VectorPath *path, Stores stores, double *a, double *b, double *c) {
    for (Operation operation = COPY; operation <= TRIAD; operation++) {
        a[LENGTH] = -1;
        path->stream(operation, stores, a, b, c, LENGTH);
        for (int i = 0; i < LENGTH; i++)
            EXPECT(a[i] == ((double[]){b[i], 3 * b[i], b[i] + c[i], b[i] + 3 * c[i]})[operation]);
        EXPECT(a[LENGTH] == -1);
    }
    path->write(stores, a, LENGTH, 5, 3);
    for (int i = 0; i <= LENGTH; i++)
        EXPECT(a[i] == (i < LENGTH ? 7 : -1));
}

static void check_loops(const VectorPath *path) {
    Buffer buffer = buffer_map(sizeof(double[4][LENGTH]));
    double *b = buffer.data, *c = b + LENGTH, *a = c + LENGTH;
    for (int i = 0; i < LENGTH; i++) {
        b[i] = i + 1;
        c[i] = 1000 + 7 * i;
    }
    check_stream(path, REGULAR, a, b, c);
    check_stream(path, STREAMING, a, b, c);
    uint64_t *words = buffer.data;
    for (int i = 0; i < LENGTH; i++)
        words[i] = i + 1;
    EXPECT(path->read(words, LENGTH, 3) == 3 * LENGTH * (LENGTH + 1) / 2);
    EXPECT(path->multiply_add(100) == 100.0 * path->flops_per_iteration);
    buffer_unmap(buffer);
}

// Exactly as much memory as is promised, so that the sanitizer sees a step beyond it.
static void check_product(const VectorPath *path, long n) {
    long width = multiply_width(0);
    double *a = allocate(n * n, 8), *b = allocate(n * n, 8), *c = allocate(n * n, 8);
    double *room =
        aligned_alloc(sizeof(double[VECTOR_BLOCK]), multiply_room(n, width) * sizeof *room);
    for (long i = 0; i < n * n; i++) {
        a[i] = (double)(scramble(i) % 19);
        b[i] = (double)(scramble(~i) % 19) - 9;
        c[i] = NAN;
    }
    multiply(path, n, width, a, b, c, room);
    for (long at = 0; at<n * n; at += n> 100 ? 7 : 1) {
        double sum = 0;
        for (long k = 0; k < n; k++)
            sum += a[at / n * n + k] * b[k * n + at % n];
        EXPECT(c[at] == sum);
    }
    free(a);
    free(b);
    free(c);
    free(room);
}

static void path_computes_rightly(void) {
    const VectorPath *path = option_has("wide", "yes") ? &wide_path : vector_paths().paths[0];
    check_loops(path);
    EXPECT(multiply_width(1280 * KIB) == 336 && multiply_width(8 * MIB) == 528);
    // Less than a tile, whole tiles, ragged edges, and more than one block each way.
    static const long sizes[] = {1, 5, 24, 49, 263};
    for (int i = 0; i < COUNT(sizes); i++)
        check_product(path, sizes[i]);
    context("vector_path", "%s", path->name);
    report_value("tile_columns", path->tile_columns, "1");
}

KERNEL("path", path_computes_rightly)

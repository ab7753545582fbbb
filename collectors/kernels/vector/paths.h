// The inner loops, built once for each instruction set and chosen at run time.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { COPY, SCALE, ADD, TRIAD } Operation;
typedef enum { REGULAR, STREAMING } Stores;

// Arrays are aligned to, and a multiple of, this many doubles.
enum { VECTOR_BLOCK = 64, MOST_TILE_ELEMENTS = 192, MOST_PATHS = 4 };
// Steps in one turn of a tile's loop.
enum { TILE_TURN = 4 };

#define STREAM_SCALAR 3.0

typedef struct {
    const char *name;
    bool has_streaming_stores;

    // a = b, a = s b, a = b + c, or a = b + s c.
    void (*stream)(Operation operation, Stores stores, double *a, const double *b, const double *c,
                   size_t count);

    // The sum of all words, over all passes.
    uint64_t (*read)(const uint64_t *words, size_t count, long passes);

    // Pass p writes `first + p` everywhere.
    void (*write)(Stores stores, double *values, size_t count, double first, long passes);

    // Independent multiply-adds in registers. Returns the flops done, as counted by their results.
    double (*multiply_add)(long iterations);
    int flops_per_iteration;

    // The product of `depth` packed columns of a and packed rows of b, added to or stored in c.
    // Meanwhile it fetches `depth / TILE_TURN` cache lines from `coming` on into L2.
    void (*tile)(long depth, const double *a, const double *b, double *c, long stride, bool adds,
                 const double *coming);
    // A strip of one tile's rows, column after column; one row of `tiles` strips of its columns.
    void (*pack_rows)(long depth, const double *a, long stride, double *packed);
    void (*pack_columns)(long depth, const double *b, long tiles, double *packed);
    int tile_rows, tile_columns;
} VectorPath;

typedef struct {
    int count;
    const VectorPath *paths[MOST_PATHS];
} VectorPaths;

// The path that the option `vector_path` names; else those that suit this CPU, widest first.
VectorPaths vector_paths(void);

// The one on which `measure` is quickest, after a glance at each, since the widest is not always.
// `*chosen` is where the work reads its path from. It is recorded in the context.
struct Task;
void choose_vector_path(const struct Task *task, const VectorPath **chosen);
void record_vector_path(const VectorPath *path);

// One source for every vector path; see instructions.h.
#include "vector/instructions.h"
#include "vector/paths.h"

enum {
    STEP = 8, // vectors in one turn of a loop
    LINE = 8, // doubles in a cache line
    ACCUMULATORS = TILE_ROWS * TILE_VECTORS,
    TILE_COLUMNS = TILE_VECTORS * LANES,
    STEPS_AHEAD = 8,   // of a tile, which cover the latency of L2
    TURNS_PER_ROW = 4, // of a tile's loop, between the fetches of two rows of c
};

_Static_assert(VECTOR_BLOCK % (STEP * LANES) == 0, "a block is whole turns of a loop");
_Static_assert(ACCUMULATORS <= MOST_TILE_ELEMENTS / LANES, "a tile fits dgemm's spare one");

#define STORE_PAIR(stores, to, first, second)                                                      \
    do {                                                                                           \
        if ((stores) == STREAMING)                                                                 \
            STREAM_PAIR(to, first, second);                                                        \
        else                                                                                       \
            (to)[0] = (first), (to)[1] = (second);                                                 \
    } while (0)

INLINED void stream_loop(Operation operation, Stores stores, Vector *a, const Vector *b,
                         const Vector *c, size_t count) {
    for (size_t i = 0; i < count; i += STEP) {
        Vector results[STEP];
        UNROLLED
        for (int k = 0; k < STEP; k++) {
            if (operation == COPY)
                results[k] = b[i + k];
            else if (operation == SCALE)
                results[k] = STREAM_SCALAR * b[i + k];
            else if (operation == ADD)
                results[k] = b[i + k] + c[i + k];
            else
                results[k] = b[i + k] + STREAM_SCALAR * c[i + k];
        }
        UNROLLED
        for (int k = 0; k < STEP; k += 2)
            STORE_PAIR(stores, a + i + k, results[k], results[k + 1]);
        KEEP_AS_WRITTEN();
    }
    FINISH_STREAMING();
}

// Each case is a loop of its own, with nothing left to decide inside.
static void stream(Operation operation, Stores stores, double *a, const double *b, const double *c,
                   size_t count) {
    UNROLLED
    for (int known = 0; known < 2 * (TRIAD + 1); known++)
        if (known == (int)(2 * operation + stores))
            stream_loop(known / 2, known % 2, (Vector *)a, (const Vector *)b, (const Vector *)c,
                        count / LANES);
}

static uint64_t read_words(const uint64_t *words, size_t count, long passes) {
    Words sums[STEP] = {0};
    const Words *end = (const Words *)(words + count);
    for (long pass = 0; pass < passes; pass++) {
        for (const Words *next = (const Words *)words; next < end; next += STEP) {
            UNROLLED
            for (int k = 0; k < STEP; k++)
                sums[k] += next[k];
        }
        KEEP_AS_WRITTEN();
    }
    UNROLLED
    for (int k = 1; k < STEP; k++)
        sums[0] += sums[k];
    Words lanes = sums[0];
    uint64_t sum = 0;
    for (int lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

INLINED void write_loop(Stores stores, double *values, size_t count, double first, long passes) {
    Vector *end = (Vector *)(values + count);
    for (long pass = 0; pass < passes; pass++) {
        Vector value = BROADCAST(first + (double)pass);
        for (Vector *next = (Vector *)values; next < end; next += STEP) {
            UNROLLED
            for (int k = 0; k < STEP; k += 2)
                STORE_PAIR(stores, next + k, value, value);
            KEEP_AS_WRITTEN();
        }
    }
    FINISH_STREAMING();
}

static void write_values(Stores stores, double *values, size_t count, double first, long passes) {
    if (stores == STREAMING)
        write_loop(STREAMING, values, count, first, passes);
    else
        write_loop(REGULAR, values, count, first, passes);
}

static double multiply_add(long iterations) {
    // Unknown to the compiler, which would otherwise see that the sums are all alike.
    static volatile double unity = 1, nothing = 0;
    Vector one = BROADCAST(unity), sums[ACCUMULATORS];
    UNROLLED
    for (int k = 0; k < ACCUMULATORS; k++)
        sums[k] = BROADCAST(nothing);
    for (long i = 0; i < iterations; i++) {
#if !HAS_STREAMING_STORES
        // Without a fused instruction, the product would be computed once and for all.
        UNROLLED
        for (int k = 0; k < ACCUMULATORS; k++)
            sums[k] = sums[k] * one + one;
#else
        UNROLLED
        for (int k = 0; k < ACCUMULATORS; k++)
            MULTIPLY_ADD(sums[k], one, one);
#endif
    }
    UNROLLED
    for (int k = 1; k < ACCUMULATORS; k++)
        sums[0] += sums[k];
    Vector lanes = sums[0];
    double done = 0;
    for (int lane = 0; lane < LANES; lane++)
        done += 2 * lanes[lane];
    return done;
}

INLINED void prefetch_row(const double *row) {
    UNROLLED
    for (int j = 0; j < TILE_COLUMNS; j += LINE)
        __builtin_prefetch(row + j);
}

INLINED void tile_step(Vector sums[TILE_ROWS][TILE_VECTORS], const double *a, const double *b) {
    Vector row[TILE_VECTORS];
    UNROLLED
    for (int j = 0; j < TILE_VECTORS; j++)
        row[j] = ((const Vector *)b)[j];
    prefetch_row(b + (long)STEPS_AHEAD * TILE_COLUMNS);
    UNROLLED
    for (int i = 0; i < TILE_ROWS; i++) {
        Vector element = BROADCAST(a[i]);
        UNROLLED
        for (int j = 0; j < TILE_VECTORS; j++) {
            Vector sum = sums[i][j];
            MULTIPLY_ADD(sum, element, row[j]);
            sums[i][j] = sum;
        }
    }
}

// What comes from beyond L2 is fetched a little in each turn. All at once, it would take every miss
// buffer, and the loads of b would wait behind it.
static void tile(long depth, const double *a, const double *b, double *c, long stride, bool adds,
                 const double *coming) {
    Vector sums[TILE_ROWS][TILE_VECTORS];
    UNROLLED
    for (int i = 0; i < TILE_ROWS; i++) {
        UNROLLED
        for (int j = 0; j < TILE_VECTORS; j++)
            sums[i][j] = (Vector){0};
    }
    for (long turn = 0; depth >= TILE_TURN; depth -= TILE_TURN, turn++) {
        __builtin_prefetch(coming + turn * LINE, 0, 2);
        if (turn % TURNS_PER_ROW == 0 && turn / TURNS_PER_ROW < TILE_ROWS)
            prefetch_row(c + turn / TURNS_PER_ROW * stride);
        UNROLLED
        for (int k = 0; k < TILE_TURN; k++, a += TILE_ROWS, b += TILE_COLUMNS)
            tile_step(sums, a, b);
    }
    for (; depth > 0; depth--, a += TILE_ROWS, b += TILE_COLUMNS)
        tile_step(sums, a, b);
    UNROLLED
    for (int i = 0; i < TILE_ROWS; i++) {
        UNROLLED
        for (int j = 0; j < TILE_VECTORS; j++) {
            LooseVector *to = (LooseVector *)(c + i * stride) + j;
            if (adds)
                sums[i][j] += *to;
            *to = sums[i][j];
        }
    }
}

static void pack_rows(long depth, const double *a, long stride, double *packed) {
    for (long k = 0; k < depth; k++) {
        if (k % LINE == 0) { // of the next strip
            UNROLLED
            for (int i = 0; i < TILE_ROWS; i++)
                __builtin_prefetch(a + (TILE_ROWS + i) * stride + k, 0, 2);
        }
        UNROLLED
        for (int i = 0; i < TILE_ROWS; i++)
            *packed++ = a[i * stride + k];
        KEEP_AS_WRITTEN();
    }
}

static void pack_columns(long depth, const double *b, long tiles, double *packed) {
    for (; tiles > 0; tiles--, b += TILE_COLUMNS, packed += depth * TILE_COLUMNS) {
        UNROLLED
        for (int j = 0; j < TILE_VECTORS; j++)
            ((Vector *)packed)[j] = ((const LooseVector *)b)[j];
    }
}

const VectorPath PATH = {
    .name = PATH_NAME,
    .has_streaming_stores = HAS_STREAMING_STORES,
    .stream = stream,
    .read = read_words,
    .write = write_values,
    .multiply_add = multiply_add,
    .flops_per_iteration = 2 * ACCUMULATORS * LANES,
    .tile = tile,
    .pack_rows = pack_rows,
    .pack_columns = pack_columns,
    .tile_rows = TILE_ROWS,
    .tile_columns = TILE_COLUMNS,
};

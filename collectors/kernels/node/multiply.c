#include "node/multiply.h"

#include "harness/kernel.h"

// A strip of a, DEPTH long, takes at most half of any L1, while a block of b streams from L2.
enum { DEPTH = 256, MOST_TILE_ROWS = 8 };
// A block's width is whole tiles on every path. An L2 beyond 2 MiB is shared with other cores.
enum { WIDTH_STEP = 24, MOST_WIDTH = 528, ASSUMED_L2 = 512 << 10 };
// Doubles in a cache line. The rows of b lie too far apart for the hardware to fetch them ahead.
enum { LINE = 8, ROWS_AHEAD = 4 };

// The block takes about half of L2. The rest is for a and c, which pass through.
long multiply_width(size_t l2_bytes) {
    long fitting = (long)((l2_bytes ? l2_bytes : ASSUMED_L2) / 2 / sizeof(double[DEPTH]));
    return MIN(fitting / WIDTH_STEP * WIDTH_STEP + WIDTH_STEP, MOST_WIDTH);
}

size_t multiply_room(long n, long width) {
    return (size_t)DEPTH * (width + n + 2L * MOST_TILE_ROWS);
}

// Strips of a tile's rows. The last is filled up with zeros.
static void pack_a(const VectorPath *path, const double *a, long n, long depth, double *packed) {
    long height = path->tile_rows, whole = n / height * height;
    for (long top = 0; top < whole; top += height)
        path->pack_rows(depth, a + top * n, n, packed + top * depth);
    for (long k = 0; whole < n && k < depth; k++)
        for (long i = 0; i < height; i++)
            packed[whole * depth + k * height + i] = whole + i < n ? a[(whole + i) * n + k] : 0;
}

// Strips of a tile's columns, likewise.
static void pack_b(const VectorPath *path, const double *b, long n, long depth, long columns,
                   double *packed) {
    long width = path->tile_columns, whole = columns / width * width;
    for (long k = 0; k < depth; k++) {
        for (long j = 0; k + ROWS_AHEAD < depth && j < columns; j += LINE)
            __builtin_prefetch(b + (k + ROWS_AHEAD) * n + j);
        path->pack_columns(depth, b + k * n, whole / width, packed + k * width);
        for (long j = 0; whole < columns && j < width; j++)
            packed[whole * depth + k * width + j] = whole + j < columns ? b[k * n + whole + j] : 0;
    }
}

typedef struct {
    const VectorPath *path;
    long n, depth;
    bool adds; // to what earlier blocks have left in c
} Block;

static void edge_tile(Block block, const double *a, const double *b, double *c, long rows,
                      long columns) {
    double whole[MOST_TILE_ELEMENTS];
    long width = block.path->tile_columns;
    block.path->tile(block.depth, a, b, whole, width, false, a);
    for (long i = 0; i < MIN(rows, block.path->tile_rows); i++)
        for (long j = 0; j < MIN(columns, width); j++)
            c[i * block.n + j] = whole[i * width + j] + (block.adds ? c[i * block.n + j] : 0);
}

static void multiply_block(Block block, long columns, const double *a, const double *b, double *c) {
    const VectorPath *path = block.path;
    long n = block.n;
    long strip = path->tile_rows * block.depth, per_tile = block.depth / TILE_TURN * LINE;
    for (long i = 0; i < n; i += path->tile_rows) {
        const double *strip_a = a + i * block.depth;
        for (long j = 0; j < columns; j += path->tile_columns) {
            const double *strip_b = b + j * block.depth;
            // The first tiles fetch the next strip of a from L3.
            const double *coming =
                strip_a + strip + MIN(j / path->tile_columns * per_tile, strip - per_tile);
            if (i + path->tile_rows <= n && j + path->tile_columns <= columns)
                path->tile(block.depth, strip_a, strip_b, c + i * n + j, n, block.adds, coming);
            else
                edge_tile(block, strip_a, strip_b, c + i * n + j, n - i, columns - j);
        }
    }
}

void multiply(const VectorPath *path, long n, long width, const double *a, const double *b,
              double *c, double *room) {
    double *packed_b = room, *packed_a = room + DEPTH * width;
    long step = (n - 1) / ((n - 1) / DEPTH + 1) + 1; // blocks of like depth, with no thin last one
    for (long k = 0; k < n; k += step) {
        Block block = {path, n, MIN(step, n - k), k > 0};
        pack_a(path, a + k, n, block.depth, packed_a);
        for (long j = 0; j < n; j += width) {
            long columns = MIN(width, n - j);
            pack_b(path, b + k * n + j, n, block.depth, columns, packed_b);
            multiply_block(block, columns, packed_a, packed_b, c + j);
        }
    }
}

// Conjugate gradients on a seven-point stencil: the mix of memory-bound loops, halo exchanges and
// small reductions that Nekbone and MILC spend their time in.
#include "mpi/grid.h"

// The same work on every grid: the solver never stops early.
enum { ITERATIONS = 30 };
// A little above the Laplacian's 6, which bounds the condition number at 25 on any grid. Thirty
// iterations then shrink the error at least 10,000-fold.
#define DIAGONAL 6.5
#define MOST_ERROR 1e-4

enum { COMPUTE, POINT_TO_POINT, COLLECTIVE, PARTS };

typedef struct {
    Grid grid;
    int whole[3];
    double *x, *b, *r, *p, *q;
    double spent[PARTS], lap;
} Solver;

#define EACH_ROW(grid)                                                                             \
    for (int i = 0; i < (grid)->size[0]; i++)                                                      \
        for (int j = 0; j < (grid)->size[1]; j++)

static void charge(Solver *s, int part) {
    double time = now();
    s->spent[part] += time - s->lap;
    s->lap = time;
}

static double sum_over_ranks(Solver *s, double own) {
    charge(s, COMPUTE);
    MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_SUM, s->grid.comm);
    charge(s, COLLECTIVE);
    return own;
}

static double apply_to_row(const Grid *grid, const double *p, double *q) {
    long plane = grid->stride[0], line = grid->stride[1], length = grid->size[2];
    double dot = 0;
#pragma omp simd reduction(+ : dot)
    for (long k = 0; k < length; k++) {
        double around =
            p[k - 1] + p[k + 1] + p[k - line] + p[k + line] + p[k - plane] + p[k + plane];
        double product = DIAGONAL * p[k] - around;
        dot += p[k] * product;
        q[k] = product;
    }
    return dot;
}

// q = A p; returns p . q
static double apply(Solver *s) {
    const Grid *grid = &s->grid;
    charge(s, COMPUTE);
    grid_exchange_halos(grid, s->p);
    charge(s, POINT_TO_POINT);
    double dot = 0;
#pragma omp parallel for collapse(2) schedule(static) reduction(+ : dot)
    EACH_ROW (grid) {
        dot += apply_to_row(grid, s->p + grid_row(grid, i, j), s->q + grid_row(grid, i, j));
    }
    return sum_over_ranks(s, dot);
}

static double advance_row(const Solver *s, long row, double alpha) {
    double *x = s->x + row, *r = s->r + row, dot = 0;
    const double *p = s->p + row, *q = s->q + row;
    long length = s->grid.size[2];
#pragma omp simd reduction(+ : dot)
    for (long k = 0; k < length; k++) {
        double residual = r[k] - alpha * q[k];
        dot += residual * residual;
        x[k] += alpha * p[k];
        r[k] = residual;
    }
    return dot;
}

// x += alpha p, r -= alpha q; returns r . r
static double advance(Solver *s, double alpha) {
    const Grid *grid = &s->grid;
    double dot = 0;
#pragma omp parallel for collapse(2) schedule(static) reduction(+ : dot)
    EACH_ROW (grid) {
        dot += advance_row(s, grid_row(grid, i, j), alpha);
    }
    return sum_over_ranks(s, dot);
}

// p = r + beta p
static void turn(Solver *s, double beta) {
    const Grid *grid = &s->grid;
#pragma omp parallel for collapse(2) schedule(static)
    EACH_ROW (grid) {
        double *p = s->p + grid_row(grid, i, j);
        const double *r = s->r + grid_row(grid, i, j);
#pragma omp simd
        for (int k = 0; k < grid->size[2]; k++)
            p[k] = r[k] + beta * p[k];
    }
}

static void start_from_zero(void *state) {
    Solver *s = state;
    const Grid *grid = &s->grid;
#pragma omp parallel for collapse(2) schedule(static)
    EACH_ROW (grid) {
        for (long at = grid_row(grid, i, j), end = at + grid->size[2]; at < end; at++) {
            s->x[at] = s->q[at] = 0;
            s->p[at] = s->r[at] = s->b[at];
        }
    }
}

static void solve(void *state, long solves) {
    (void)solves;
    Solver *s = state;
    s->lap = now();
    double residual = advance(s, 0);
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        double next = advance(s, residual / apply(s));
        turn(s, next / residual);
        residual = next;
    }
    charge(s, COMPUTE);
}

// The solution is chosen first, as a function that every rank knows, and is 0 outside the grid.
static double solution(const Solver *s, int i, int j, int k) {
    int place[3] = {i, j, k};
    uint64_t index = 0;
    for (int axis = 0; axis < 3; axis++) {
        int at = s->grid.origin[axis] + place[axis];
        if (at < 0 || at >= s->whole[axis])
            return 0;
        index = index * s->whole[axis] + at;
    }
    return 1 + (double)(int)(scramble(index) >> 54) / 1024;
}

static void set_right_hand_side(Solver *s) {
    const Grid *grid = &s->grid;
#pragma omp parallel for collapse(2) schedule(static)
    EACH_ROW (grid) {
        for (int k = 0; k < grid->size[2]; k++) {
            double around = 0;
            for (int side = -1; side <= 1; side += 2)
                around += solution(s, i + side, j, k) + solution(s, i, j + side, k) +
                          solution(s, i, j, k + side);
            s->b[grid_row(grid, i, j) + k] = DIAGONAL * solution(s, i, j, k) - around;
        }
    }
}

static void check(const Solver *s) {
    const Grid *grid = &s->grid;
    double error = 0, norm = 0;
#pragma omp parallel for collapse(2) schedule(static) reduction(+ : error, norm)
    EACH_ROW (grid) {
        for (int k = 0; k < grid->size[2]; k++) {
            double exact = solution(s, i, j, k), off = s->x[grid_row(grid, i, j) + k] - exact;
            error += off * off;
            norm += exact * exact;
        }
    }
    if (!(error <= MOST_ERROR * MOST_ERROR * norm))
        fail("the solution on %s is off by %.1e of its size", ranks_place()->host,
             sqrt(error / norm));
}

static void choose_grid(int whole[3], int cores) {
    int edge = (int)option_number("size", 64), boxes[3] = {2, 2, 2};
    bool strong = option_has("scaling", "strong");
    if (!strong) {
        memset(boxes, 0, sizeof boxes);
        MPI_Dims_create(cores, 3, boxes); // by cores, so that every split solves the same problem
    }
    for (int axis = 0; axis < 3; axis++)
        whole[axis] = edge * boxes[axis];
    tag("scaling", strong ? "strong" : "weak");
    tag("size", "%d", edge);
}

static void report_solve(const Solver *s, Timing timing) {
    static const char *const names[PARTS] = {"compute_time", "point_to_point_time",
                                             "collective_time"};
    double spent[PARTS], total = 0;
    for (int part = 0; part < PARTS; part++)
        total += spent[part] = group_sum(s->spent[part]);
    report_time("solve_time", 1, timing);
    for (int part = 0; part < PARTS; part++)
        report_value(names[part], timing.seconds * spent[part] / total, "s");
}

static void run_halo_cg(void) {
    Ranks ranks = ranks_all();
    Solver s = {0};
    int threads = (int)option_number("threads", 1);
    choose_grid(s.whole, ranks.size * threads);
    s.grid = grid_create(ranks, s.whole);
    double **fields[] = {&s.x, &s.b, &s.r, &s.p, &s.q};
    size_t field = s.grid.points * sizeof(double);
    Buffer buffer = buffer_map_for_team(COUNT(fields) * field, field / threads, threads);
    for (int i = 0; i < COUNT(fields); i++)
        *fields[i] = (double *)buffer.data + i * s.grid.points;
    set_right_hand_side(&s);

    Timing timing =
        measure((Task){.work = solve, .state = &s, .prepare = start_from_zero, .iterations = 1});
    check(&s);
    tag_page_size(buffer.data);
    drop_key("placement"); // it would split a scaling study at its second node
    report_solve(&s, timing);
    buffer_unmap(buffer);
    grid_free(&s.grid);
}

KERNEL("halo-cg", run_halo_cg)

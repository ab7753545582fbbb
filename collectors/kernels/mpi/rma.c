// One-sided puts and gets between paired ranks. Latency is one operation and its flush; bandwidth
// is a window of them and one flush.
#include "mpi/exchanges.h"
#include "mpi/window.h"

typedef struct {
    Messages *messages;
    Window window;
    bool puts, both_ways;
    int burst;
} Access;

static void access_partner(void *state, long iterations) {
    const Access *access = state;
    const Messages *m = access->messages;
    int partner = partner_of(m->ranks);
    MPI_Win window = access->window.handle;
    for (long i = 0; (access->both_ways || begins(m->ranks)) && i < iterations; i++) {
        for (int slot = 0; slot < access->burst; slot++) {
            if (access->puts)
                MPI_Put(m->sent, m->size, MPI_BYTE, partner, (MPI_Aint)(slot * m->stride), m->size,
                        MPI_BYTE, window);
            else
                MPI_Get(received_slot(m, slot), m->size, MPI_BYTE, partner, 0, m->size, MPI_BYTE,
                        window);
        }
        MPI_Win_flush(partner, window);
    }
}

static Timing measure_burst(Access *access, int burst) {
    Messages *m = access->messages;
    access->burst = burst;
    Timing timing = measure((Task){.work = access_partner, .state = access});
    window_settle(&access->window);
    if (access->puts)
        memcpy(m->received, access->window.data, burst * m->stride);
    bool receives = access->both_ways || begins(m->ranks) != access->puts;
    for (int slot = 0; receives && slot < burst; slot++)
        check_received(m, slot, partner_of(m->ranks));
    window_settle(&access->window);
    return timing;
}

static void measure_access(Messages *m, bool puts) {
    bool both_ways = option_has("direction", "both-ways");
    if (both_ways)
        tag("direction", "both-ways");
    Access access = {m, window_open(m->ranks, m->slots * m->stride), puts, both_ways, 0};
    if (!puts)
        memcpy(access.window.data, m->sent, m->size);
    window_settle(&access.window);
    report_time("latency", 1, measure_burst(&access, 1));
    double bytes = (double)m->size * m->slots * m->ranks.size / (both_ways ? 1 : 2);
    if (m->size)
        report_rate("bandwidth", bytes, "B/s", measure_burst(&access, m->slots));
    window_close(&access.window);
}

static void measure_put(Messages *m) {
    measure_access(m, true);
}

static void measure_get(Messages *m) {
    measure_access(m, false);
}

static void run_rma_put(void) {
    for_each_size(ranks_in_pairs(), full_window, measure_put);
}

static void run_rma_get(void) {
    for_each_size(ranks_in_pairs(), full_window, measure_get);
}

KERNEL("rma-put", run_rma_put)
KERNEL("rma-get", run_rma_get)

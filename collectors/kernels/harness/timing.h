// A monotonic timer, and what a measurement gives.
#pragma once

typedef struct {
    double seconds; // of one iteration: the median over the repetitions, each at its slowest rank
    double spread;  // of the repetitions, relative to the median
    long repetitions;
    double watts; // of all nodes that took part; 0 where that cannot be read
} Timing;

double now(void);

// Timing: warm up, then repeat until the median is steady or the time budget ends.
#pragma once

#include "harness/timing.h"

enum { MOST_REPETITIONS = 4096 };

typedef struct Task {
    void (*work)(void *state, long iterations);
    void *state;
    void (*prepare)(void *state); // untimed, before each repetition; optional
    long iterations;              // in a repetition; 0 for as many as fill `repetition_seconds`
    double repetition_seconds;    // 0 for the usual
    double budget_share;          // of the option `seconds`; 0 for all of it
} Task;

double budget_seconds(void);

// Every member of the group calls it, and all get the same answer.
Timing measure(Task task);

// For a kernel that keeps samples of its own. Sorts them.
Timing timing_of(double *seconds, long count);

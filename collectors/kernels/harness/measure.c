#include "harness/measure.h"

#include "harness/group.h"
#include "harness/language.h"
#include "harness/memory.h"
#include "harness/options.h"
#include "harness/power.h"
#include "harness/statistics.h"

// Far above the cost of the clock and a barrier, and short enough that most repetitions see no
// interrupt, so that their median is the undisturbed speed.
#define REPETITION_SECONDS 1e-3
// The median is steady when its standard error is a tenth of the least fault worth finding.
#define STEADY_ERROR 0.002
// Neighbouring repetitions share their clock and their neighbours, and agree by that alone.
#define LEAST_BUDGET_SHARE 0.3
// A median needs three, and may overrun the budget this many times to get them.
#define OVERRUN 4
enum { FEWEST_REPETITIONS = 3, FEWEST_STEADY = 9 };

double budget_seconds(void) {
    return option_real("seconds", 1);
}

Timing timing_of(double *seconds, long count) {
    double median = quantile(seconds, count, 0.5);
    return (Timing){median, robust_spread(seconds, count, median), count, 0};
}

static double repeat(const Task *task, long iterations) {
    if (task->prepare)
        task->prepare(task->state);
    group_barrier();
    double start = now();
    task->work(task->state, iterations);
    return group_max(now() - start);
}

static long scaled(long iterations, double seconds, double target) {
    return (long)ceil((double)iterations * fmin(10, 1.2 * target / seconds));
}

// Warms up, and finds how many iterations fill a repetition.
static long calibrate(const Task *task, double target) {
    long iterations = task->iterations ? task->iterations : 1;
    for (double seconds; (seconds = repeat(task, iterations)) < target && !task->iterations;)
        iterations = scaled(iterations, seconds, target);
    return iterations;
}

static bool is_steady(double *samples, long count) {
    // The standard error of a median is 1.25 times that of a mean.
    return count >= FEWEST_STEADY &&
           1.25 * timing_of(samples, count).spread / sqrt((double)count) < STEADY_ERROR;
}

Timing measure(Task task) {
    double budget = budget_seconds() * (task.budget_share > 0 ? task.budget_share : 1);
    double usual = task.repetition_seconds > 0 ? task.repetition_seconds : REPETITION_SECONDS;
    double target = fmax(usual, 2 * budget / MOST_REPETITIONS);
    long iterations = calibrate(&task, target);

    double *samples = allocate(MOST_REPETITIONS, sizeof *samples);
    long count = 0, next_look = FEWEST_STEADY;
    double power_window = task.budget_share > 0 && task.budget_share < 1 ? 0 : power_start();
    double start = now();
    while (count < MOST_REPETITIONS) {
        double seconds = repeat(&task, iterations);
        if (!task.iterations && seconds < target / 4) {
            // A cold start or a lost time slice passed for work in the calibration.
            iterations = scaled(iterations, seconds, target);
            count = 0;
            continue;
        }
        samples[count++] = seconds / (double)iterations;
        power_sample();
        double elapsed = group_max(now() - start);
        if (elapsed < fmax(power_window, LEAST_BUDGET_SHARE * budget))
            continue;
        if (elapsed >= (count < FEWEST_REPETITIONS ? OVERRUN * budget : budget))
            break;
        if (count >= next_look) {
            if (is_steady(samples, count))
                break;
            next_look = count + count / 4;
        }
    }
    Timing timing = timing_of(samples, count);
    timing.watts = power_window > 0 ? power_stop() : 0;
    free(samples);
    return timing;
}

#include "harness/statistics.h"

#include "harness/language.h"
#include "harness/memory.h"

// Of a normal distribution, in standard deviations.
#define MEDIAN_DEVIATION 0.6745

#define SHORTEST_SECONDS 1e-9
#define LOG_BIN_WIDTH (log(1e12) / HISTOGRAM_BINS)

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double quantile(double *values, long count, double share) {
    qsort(values, count, sizeof *values, ascending);
    double place = share * (double)(count - 1);
    long below = (long)place, above = MIN(below + 1, count - 1);
    return values[below] + (place - (double)below) * (values[above] - values[below]);
}

double robust_spread(const double *values, long count, double median) {
    double *deviations = allocate(count, sizeof *deviations);
    for (long i = 0; i < count; i++)
        deviations[i] = fabs(values[i] - median);
    double deviation = quantile(deviations, count, 0.5);
    free(deviations);
    return deviation / MEDIAN_DEVIATION / median;
}

void histogram_add(Histogram *histogram, double seconds) {
    double bin = log(fmax(seconds / SHORTEST_SECONDS, 1)) / LOG_BIN_WIDTH;
    histogram->bins[(int)fmin(bin, HISTOGRAM_BINS - 1)]++;
    histogram->count++;
    histogram->sum += seconds;
}

double histogram_quantile(const Histogram *histogram, double share) {
    double left = share * histogram->count;
    for (int bin = 0; bin < HISTOGRAM_BINS; bin++) {
        double here = histogram->bins[bin];
        if (here > 0 && left <= here)
            return SHORTEST_SECONDS * exp((bin + left / here) * LOG_BIN_WIDTH);
        left -= here;
    }
    return NAN;
}

double histogram_spread(const Histogram *histogram) {
    double quartiles = histogram_quantile(histogram, 0.75) - histogram_quantile(histogram, 0.25);
    return quartiles / (2 * MEDIAN_DEVIATION) / histogram_quantile(histogram, 0.5);
}

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "harness/clock.h"
#include "harness/kernel.h"

#if defined(__clang__) || !defined(__GNUC__)
#define COMPILER __VERSION__
#else
#define COMPILER "gcc " __VERSION__
#endif

static struct {
    const char *name;
    void (*run)(void);
} kernels[64];
static int kernel_count;

void add_kernel(const char *name, void (*run)(void)) {
    if (kernel_count == COUNT(kernels))
        abort();
    kernels[kernel_count].name = name;
    kernels[kernel_count++].run = run;
}

int main(int argc, char **argv) {
    // A kernel must not go on loading the node once its collector or launcher has been killed.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int k = 0; argc > 1 && k < kernel_count; k++) {
        if (strcmp(argv[1], kernels[k].name) != 0)
            continue;
        now(); // fixes the clock's origin before there are threads
        options_take(argc - 2, argv + 2);
        group_start();
        context("compiler", "%s", COMPILER);
        clock_confirm();
        kernels[k].run();
        group_finish();
        report_success();
        return 0;
    }
    fprintf(stderr, "`nodegauge-collect run` starts this program. It holds:");
    for (int k = 0; k < kernel_count; k++)
        fprintf(stderr, " %s", kernels[k].name);
    fprintf(stderr, "\n");
    return 2;
}

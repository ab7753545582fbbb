// All that a kernel needs. It is started as `PROGRAM NAME OPTION=VALUE...` by the collector, whose
// catalog.py holds the options' defaults and limits. Of the harness, only main.c includes this.
#pragma once

#include "harness/group.h"
#include "harness/language.h"
#include "harness/measure.h"
#include "harness/memory.h"
#include "harness/options.h"
#include "harness/pattern.h"
#include "harness/report.h"
#include "harness/team.h"
#include "harness/timing.h"

void add_kernel(const char *name, void (*run)(void));

// Makes `function` the kernel `name` of whichever program its file is linked into.
#define KERNEL(name, function)                                                                     \
    __attribute__((constructor)) static void add_##function(void) {                                \
        add_kernel(name, function);                                                                \
    }

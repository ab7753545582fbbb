// Output. Each record is one marked line of JSON, written at once, so that whatever is finished
// survives the kernel's end. A kernel checks a result before it reports it.
#pragma once

#include <stddef.h>

#include "harness/language.h"
#include "harness/timing.h"

// These hold for every later measurement, until they are set again or dropped.
PRINTF_LIKE(2) void tag(const char *key, const char *format, ...);
PRINTF_LIKE(2) void context(const char *key, const char *format, ...);
void tag_size(const char *key, size_t bytes);
void drop_key(const char *key);
void report_for_node(const char *node);

// Says that this host takes part.
void report_host(const char *host);

// `amount` of work is done in one iteration. The power that it took is reported beside it.
void report_rate(const char *metric, double amount, const char *unit, Timing timing);

// `operations` are done, one after the other, in one iteration.
void report_time(const char *metric, double operations, Timing timing);

// A value that derives from a timing, and takes over its spread and repetitions.
void report_derived(const char *metric, double value, const char *unit, Timing timing);
void report_value(const char *metric, double value, const char *unit);
void report_watts(const char *metric, double watts);

void report_success(void);
PRINTF_LIKE(1) _Noreturn void skip(const char *format, ...);
PRINTF_LIKE(1) _Noreturn void fail(const char *format, ...);

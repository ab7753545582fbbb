#include "harness/report.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "harness/group.h"

enum { MOST_KEYS = 32, TEXT_BYTES = 256, REASON_BYTES = 512 };

static struct {
    const char *key;
    bool is_context;
    char value[TEXT_BYTES];
} keys[MOST_KEYS];
static int key_count;
static const char *reported_node;

void drop_key(const char *key) {
    for (int i = 0; i < key_count; i++)
        if (strcmp(keys[i].key, key) == 0)
            keys[i] = keys[--key_count];
}

static char *value_of(const char *key, bool is_context) {
    drop_key(key);
    if (key_count == MOST_KEYS)
        fail("more than %d tags and context keys", MOST_KEYS);
    keys[key_count].key = key;
    keys[key_count].is_context = is_context;
    return keys[key_count++].value;
}

void tag(const char *key, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value_of(key, false), TEXT_BYTES, format, arguments);
    va_end(arguments);
}

void context(const char *key, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value_of(key, true), TEXT_BYTES, format, arguments);
    va_end(arguments);
}

void tag_size(const char *key, size_t bytes) {
    static const char *const suffixes[] = {"", "KiB", "MiB", "GiB", "TiB"};
    int power = 0;
    for (; bytes && bytes % 1024 == 0 && power < COUNT(suffixes) - 1; power++)
        bytes /= 1024;
    tag(key, "%zu%s", bytes, suffixes[power]);
}

void report_for_node(const char *node) {
    reported_node = node;
}

static void print_pair(const char *before, const char *key, const char *value) {
    printf("%s\"%s\":\"", before, key);
    for (const unsigned char *c = (const unsigned char *)value; *c; c++)
        printf(*c < ' ' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
    putchar('"');
}

static void begin_record(const char *key, const char *value) {
    print_pair("@nodegauge {", key, value);
}

static void end_record(void) {
    puts("}");
    fflush(stdout);
}

static void print_keys(const char *name, bool is_context) {
    const char *separator = "";
    printf(",\"%s\":{", name);
    for (int i = 0; i < key_count; i++) {
        if (keys[i].is_context == is_context) {
            print_pair(separator, keys[i].key, keys[i].value);
            separator = ",";
        }
    }
    putchar('}');
}

void report_host(const char *host) {
    begin_record("host", host);
    end_record();
}

void report_derived(const char *metric, double value, const char *unit, Timing timing) {
    if (!group_reports())
        return;
    if (!isfinite(value) || value < 0)
        fail("%s came out as %g", metric, value);
    begin_record("metric", metric);
    printf(",\"value\":%.6g", value);
    print_pair(",", "unit", unit);
    if (timing.repetitions > 1 && isfinite(timing.spread))
        printf(",\"spread\":%.3g", timing.spread);
    if (timing.repetitions > 0)
        printf(",\"repetitions\":%ld", timing.repetitions);
    if (reported_node)
        print_pair(",", "node", reported_node);
    print_keys("tags", false);
    print_keys("context", true);
    end_record();
}

void report_value(const char *metric, double value, const char *unit) {
    report_derived(metric, value, unit, (Timing){0});
}

static void report_beside(const char *metric, const char *suffix, double value, const char *unit) {
    char name[TEXT_BYTES];
    snprintf(name, sizeof name, "%s_%s", metric, suffix);
    report_value(name, value, unit);
}

void report_watts(const char *metric, double watts) {
    if (watts > 0)
        report_beside(metric, "power", watts, "W");
}

static void report_power(const char *metric, double rate, const char *unit, Timing timing) {
    if (timing.watts <= 0)
        return;
    char per_watt[TEXT_BYTES];
    snprintf(per_watt, sizeof per_watt, "%s/W", unit);
    report_watts(metric, timing.watts);
    report_beside(metric, "energy", timing.watts * timing.seconds, "J");
    report_beside(metric, "per_watt", rate / timing.watts, per_watt);
}

void report_rate(const char *metric, double amount, const char *unit, Timing timing) {
    report_derived(metric, amount / timing.seconds, unit, timing);
    report_power(metric, amount / timing.seconds, unit, timing);
}

void report_time(const char *metric, double operations, Timing timing) {
    timing.seconds /= operations;
    report_derived(metric, timing.seconds, "s", timing);
    report_power(metric, 1 / timing.seconds, "1/s", timing);
}

void report_success(void) {
    if (group_reports()) {
        begin_record("status", "ok");
        end_record();
    }
}

static _Noreturn void give_up(const char *status, const char *reason) {
    // Most reasons strike every rank at once. The first one's word then ends the others unheard.
    if (!group_reports())
        usleep(500000);
    flockfile(stdout);
    begin_record("status", status);
    print_pair(",", "reason", reason);
    end_record();
    group_abort();
}

void skip(const char *format, ...) {
    char reason[REASON_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    give_up("skipped", reason);
}

void fail(const char *format, ...) {
    char reason[REASON_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    give_up("failed", reason);
}

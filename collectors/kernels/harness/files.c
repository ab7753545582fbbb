#include "harness/files.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

static bool first_line(char *line, size_t size, const char *path) {
    FILE *file = fopen(path, "r");
    if (!file)
        return false;
    bool found = fgets(line, (int)size, file);
    fclose(file);
    if (found)
        line[strcspn(line, "\n")] = '\0';
    return found;
}

bool read_line(char *line, size_t size, const char *format, ...) {
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    return first_line(line, size, path);
}

double read_number(double absent, const char *format, ...) {
    char path[PATH_MAX], line[64], *end;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    if (!first_line(line, sizeof line, path))
        return absent;
    double number = strtod(line, &end);
    return end == line ? absent : number;
}

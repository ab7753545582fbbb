// Reading /sys and /proc.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "harness/language.h"

// The first line of a file, without its line end. False if there is none.
PRINTF_LIKE(3) bool read_line(char *line, size_t size, const char *format, ...);

// The number that a file begins with, or `absent`.
PRINTF_LIKE(2) double read_number(double absent, const char *format, ...);

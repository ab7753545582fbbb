#include "harness/options.h"

#include "harness/language.h"
#include "harness/report.h"

static int option_count;
static char **options;

void options_take(int count, char **arguments) {
    option_count = count;
    options = arguments;
}

const char *option_text(const char *key, const char *absent) {
    size_t length = strlen(key);
    for (int i = option_count - 1; i >= 0; i--)
        if (strncmp(options[i], key, length) == 0 && options[i][length] == '=')
            return options[i] + length + 1;
    return absent;
}

Numbers option_numbers(const char *key) {
    Numbers numbers = {0};
    for (const char *text = option_text(key, ""); *text;) {
        char *end;
        long value = strtol(text, &end, 10);
        if (end == text || (*end && *end != ',') || numbers.count == MOST_VALUES)
            fail("the option %s is not a list of at most %d whole numbers", key, MOST_VALUES);
        numbers.values[numbers.count++] = value;
        text = *end ? end + 1 : end;
    }
    return numbers;
}

long option_number(const char *key, long absent) {
    Numbers numbers = option_numbers(key);
    return numbers.count ? numbers.values[0] : absent;
}

double option_real(const char *key, double absent) {
    const char *text = option_text(key, NULL);
    return text ? strtod(text, NULL) : absent;
}

static bool list_has(const char *list, const char *word) {
    while (*list) {
        size_t length = strcspn(list, ",");
        if (length == strlen(word) && strncmp(list, word, length) == 0)
            return true;
        list += length + (list[length] == ',');
    }
    return false;
}

bool option_has(const char *key, const char *word) {
    return list_has(option_text(key, ""), word);
}

int option_holding(const char *prefix, const char *word) {
    for (int i = 0; i < option_count; i++) {
        const char *equals = strchr(options[i], '=');
        if (equals && strncmp(options[i], prefix, strlen(prefix)) == 0 &&
            list_has(equals + 1, word))
            return i;
    }
    return -1;
}

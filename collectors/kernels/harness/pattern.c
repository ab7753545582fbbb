#include "harness/pattern.h"

#include "harness/language.h"

// Odd, so that no byte of a one-byte message is the 0 that an untouched buffer holds.
static uint64_t word_at(size_t offset, uint64_t stream) {
    return scramble(stream + offset) | 1;
}

void pattern_fill(void *data, size_t bytes, uint64_t seed) {
    uint64_t stream = scramble(seed);
    size_t whole = bytes / 8 * 8;
    for (size_t offset = 0; offset < whole; offset += 8) {
        uint64_t word = word_at(offset, stream);
        memcpy((char *)data + offset, &word, 8);
    }
    uint64_t last = word_at(whole, stream);
    memcpy((char *)data + whole, &last, bytes - whole);
}

bool pattern_holds(const void *data, size_t bytes, uint64_t seed) {
    uint64_t stream = scramble(seed), differences = 0;
    size_t whole = bytes / 8 * 8;
    for (size_t offset = 0; offset < whole; offset += 8) {
        uint64_t word;
        memcpy(&word, (const char *)data + offset, 8);
        differences |= word ^ word_at(offset, stream);
    }
    uint64_t last = word_at(whole, stream);
    return !differences && memcmp((const char *)data + whole, &last, bytes - whole) == 0;
}

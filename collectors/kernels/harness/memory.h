// Memory to measure on: of the page size and on the NUMA nodes that the options ask for.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "harness/options.h"

typedef struct {
    void *data; // aligned to its pages
    size_t bytes;
    void *mapping;
    size_t mapped;
} Buffer;

// Zeroed memory for bookkeeping, to be given to free(). Never NULL.
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull, malloc));

// Bytes that this process may still map, by the job's limits.
size_t memory_room(void);

// Untouched, so that each page will lie near the thread that first writes to it.
// The kernel is skipped if the buffer does not fit.
Buffer buffer_map(size_t bytes);
Buffer buffer_map_on(size_t bytes, const Numbers *numa_nodes);
// For threads that each work on runs of `share` bytes. A page lies on one NUMA node, so where a
// huge one exceeds the share, the buffer gets base pages.
Buffer buffer_map_for_team(size_t bytes, size_t share, int threads);
void buffer_unmap(Buffer buffer);

// Once touched: the tags `page_size`, `memory` and `numa_node`, from what the buffer really got.
void tag_placement(const void *data);
void tag_page_size(const void *data);
const char *memory_kind(const void *data);

// Bytes for one thread that lie well inside the cache of this level (1 for L1) and well outside
// the one below; 0 if there is no such level.
size_t working_set_in_cache(int level);

// The option `working_set`, or else `times` the given cache, which is rounded up to a power of two
// so that like nodes agree, and halved while it does not fit.
size_t working_set_beyond(size_t cache, size_t times);

#include "harness/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness/files.h"
#include "harness/group.h"
#include "harness/language.h"
#include "harness/report.h"

enum { MOST_NUMA_NODES = 1024, BIND_POLICY = 2, HUGE_SIZE_SHIFT = 26 };

// A buffer has a page size or lies in one kind of memory if this much of it does; else "mixed".
#define MOSTLY 0.9
// Where sysfs names no cache, and for small ones, so that the TLB is overrun too.
#define LEAST_ASSUMED_CACHE (32 * MIB)

static size_t bytes_in_use;

void *allocate(size_t count, size_t size) {
    void *data = calloc(MAX(count, 1), size);
    if (!data)
        fail("out of memory");
    return data;
}

size_t memory_room(void) {
    size_t limit = option_number("memory_limit", INT64_MAX) / group_processes_on_node();
    return limit > bytes_in_use ? limit - bytes_in_use : 0;
}

static size_t base_page(void) {
    return sysconf(_SC_PAGESIZE);
}

static size_t transparent_page(void) {
    return (size_t)read_number(2.0 * MIB, "%s/sys/kernel/mm/transparent_hugepage/hpage_pmd_size",
                               option_text("root", ""));
}

static size_t round_up(size_t bytes, size_t step) {
    return (bytes + step - 1) / step * step;
}

// From the pool that an administrator has reserved, if it has enough.
static bool map_reserved_pages(Buffer *buffer, size_t page) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB | __builtin_ctzl(page) << HUGE_SIZE_SHIFT;
    buffer->mapped = round_up(buffer->bytes, page);
    buffer->data = buffer->mapping = mmap(0, buffer->mapped, PROT_READ | PROT_WRITE, flags, -1, 0);
    return buffer->mapping != MAP_FAILED;
}

// The dead pages on either side keep the buffer a mapping of its own in smaps and numa_maps.
static void map_ordinary_pages(Buffer *buffer, bool huge) {
    size_t page = huge ? transparent_page() : base_page(), bytes = round_up(buffer->bytes, page);
    buffer->mapped = bytes + 2 * page;
    buffer->mapping = mmap(0, buffer->mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    buffer->data = (char *)buffer->mapping + (page - (uintptr_t)buffer->mapping % page);
    if (buffer->mapping == MAP_FAILED || mprotect(buffer->data, bytes, PROT_READ | PROT_WRITE) != 0)
        skip("cannot map %zu MiB: %s", bytes / MIB, strerror(errno));
    madvise(buffer->data, bytes, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

static void bind(Buffer buffer, const Numbers *numa_nodes) {
    unsigned long mask[MOST_NUMA_NODES / 64] = {0};
    for (int i = 0; i < numa_nodes->count; i++)
        mask[numa_nodes->values[i] % MOST_NUMA_NODES / 64] |= 1UL << numa_nodes->values[i] % 64;
    long failed = syscall(SYS_mbind, buffer.mapping, buffer.mapped, BIND_POLICY, mask,
                          MOST_NUMA_NODES + 1, 0);
    // Without NUMA in the kernel there is only the one node.
    if (failed && errno != ENOSYS)
        skip("cannot bind memory to NUMA node %ld: %s", numa_nodes->values[0], strerror(errno));
}

static Buffer map(size_t bytes, const Numbers *numa_nodes, size_t largest_page) {
    if (bytes > memory_room())
        skip("it needs %zu MiB of memory, and the job's limits leave %zu MiB",
             round_up(bytes, MIB) / MIB, memory_room() / MIB);
    Buffer buffer = {.bytes = MAX(bytes, 1)};
    size_t asked = option_number("page_size", 2 * MIB), page = MAX(asked, KIB);
    bool huge = page > base_page();
    // A reserved pool that is short on the bound node would end us with SIGBUS at the first touch.
    bool try_reserved = huge && (!numa_nodes->count || page != transparent_page());
    if (!try_reserved || page > largest_page || !map_reserved_pages(&buffer, page))
        map_ordinary_pages(&buffer, huge && transparent_page() <= largest_page);
    if (numa_nodes->count)
        bind(buffer, numa_nodes);
    bytes_in_use += buffer.bytes;
    return buffer;
}

// With 64 KiB base pages a transparent one is 512 MiB, which a small buffer should not take
// unasked.
Buffer buffer_map_on(size_t bytes, const Numbers *numa_nodes) {
    return map(bytes, numa_nodes, MAX(bytes, (size_t)option_number("page_size", 2 * MIB)));
}

Buffer buffer_map(size_t bytes) {
    Numbers numa_nodes = option_numbers("bind_nodes");
    return buffer_map_on(bytes, &numa_nodes);
}

Buffer buffer_map_for_team(size_t bytes, size_t share, int threads) {
    Numbers numa_nodes = option_numbers("bind_nodes");
    return threads > 1 ? map(bytes, &numa_nodes, share) : buffer_map_on(bytes, &numa_nodes);
}

void buffer_unmap(Buffer buffer) {
    munmap(buffer.mapping, buffer.mapped);
    bytes_in_use -= buffer.bytes;
}

static void take_kilobytes(const char *line, const char *key, double *total) {
    if (strncmp(line, key, strlen(key)) == 0)
        *total += strtod(line + strlen(key), NULL);
}

void tag_page_size(const void *data) {
    double page = 0, resident = 0, huge = 0;
    bool inside = false;
    char *line = NULL, *rest;
    size_t capacity = 0;
    FILE *file = fopen("/proc/self/smaps", "r");
    while (file && getline(&line, &capacity, file) > 0) {
        uintptr_t first = strtoull(line, &rest, 16);
        if (*rest == '-') {
            inside = first <= (uintptr_t)data && (uintptr_t)data < strtoull(rest + 1, NULL, 16);
        } else if (inside) {
            take_kilobytes(line, "KernelPageSize:", &page);
            take_kilobytes(line, "Rss:", &resident);
            take_kilobytes(line, "AnonHugePages:", &huge);
            take_kilobytes(line, "ShmemPmdMapped:", &huge);
        }
    }
    free(line);
    if (file)
        fclose(file);
    if (page == 0)
        tag("page_size", "unknown");
    else if (huge <= (1 - MOSTLY) * resident)
        tag_size("page_size", (size_t)page * KIB);
    else if (huge >= MOSTLY * resident)
        tag_size("page_size", transparent_page());
    else
        tag("page_size", "mixed");
}

// The share of the mapping's pages that lie on the NUMA nodes of an option.
static double share_on(const void *data, const char *option) {
    char *line = NULL, *found = NULL, *rest;
    size_t capacity = 0;
    FILE *file = fopen("/proc/self/numa_maps", "r");
    if (!file)
        return option_has(option, "0");
    while (getline(&line, &capacity, file) > 0 && strtoull(line, NULL, 16) <= (uintptr_t)data) {
        free(found);
        found = strdup(line);
    }
    double there = 0, total = 0;
    for (char *word = found ? strtok_r(found, " ", &rest) : NULL; word;
         word = strtok_r(NULL, " ", &rest)) {
        char *equals = strchr(word, '=');
        if (word[0] == 'N' && equals) {
            *equals = '\0';
            double pages = strtod(equals + 1, NULL);
            total += pages;
            there += option_has(option, word + 1) ? pages : 0;
        }
    }
    free(line);
    free(found);
    fclose(file);
    return total > 0 ? there / total : 0;
}

const char *memory_kind(const void *data) {
    double hbm = share_on(data, "hbm_nodes"), ddr = share_on(data, "ddr_nodes");
    if (hbm >= MOSTLY || ddr >= MOSTLY)
        return hbm > ddr ? "hbm" : "ddr";
    return hbm + ddr > 1 - MOSTLY ? "mixed" : "other";
}

void tag_placement(const void *data) {
    tag_page_size(data);
    tag("memory", "%s", memory_kind(data));
    const char *node = option_text("numa_node", NULL);
    if (node)
        tag("numa_node", "%s", share_on(data, "numa_node") >= MOSTLY ? node : "mixed");
}

size_t working_set_in_cache(int level) {
    Numbers caches = option_numbers("caches");
    if (level > caches.count)
        return 0;
    size_t half = caches.values[level - 1] / 2;
    size_t below = level > 1 ? (size_t)caches.values[level - 2] : half;
    // A shared last cache is partly other cores', so stay near its lower end.
    return round_up(MIN(4 * below, level > 1 ? below / 2 + half : half), 4 * KIB);
}

size_t working_set_beyond(size_t cache, size_t times) {
    if (option_text("working_set", NULL))
        return option_number("working_set", 0);
    size_t bytes = LEAST_ASSUMED_CACHE;
    while (bytes < cache)
        bytes *= 2;
    bytes *= times;
    // Under three times the cache, too much would be served from it.
    while (bytes + MIB > memory_room() && bytes / 2 >= 3 * MAX(cache, MIB))
        bytes /= 2;
    return bytes;
}

// Sequential writes and reads of a file per process, one block at a time. Buffered writes end in
// the page cache, as dd's do; every read comes from storage.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "harness/kernel.h"
#include "harness/storage.h"
#include "node/crew.h"

// Storage stalls now and then; that is part of its speed, so a repetition must be long enough.
#define REPETITION_SECONDS 0.1
enum { SECTOR = 512 };

enum { OPEN, LAY_OUT, EMPTY, FORGET, WRITE, READ, VERIFY, CLOSE };

static const struct {
    const char *name;
    int flags;
} modes[] = {{"buffered", 0}, {"sync", O_DSYNC}, {"direct", O_DIRECT}};

// Each process has its own.
static struct {
    long block, blocks;
    Buffer buffer;
    uint64_t *written, *read;
    int plain, descriptor; // the same file, opened plainly and in the mode under test
    long next_write, next_read;
    uint64_t *stamps, clock; // what each block should begin with
} file;

static void open_file(int member, int mode) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/file-%d", option_text("folder", "."), member);
    file.plain = open(path, O_RDWR | O_CREAT | O_EXCL, 0600);
    if (file.plain < 0)
        fail("cannot create %s: %s", path, strerror(errno));
    file.descriptor = open(path, O_RDWR | modes[mode].flags);
    int error = errno;
    unlink(path); // so that it goes however we end
    if (file.descriptor < 0)
        skip("this file system has no %s I/O: %s", modes[mode].name, strerror(error));
    file.buffer = buffer_map(2 * file.block);
    file.written = memset(file.buffer.data, 0, file.buffer.bytes);
    file.read = file.written + file.block / 8;
    pattern_fill(file.written + 1, file.block - 8, member);
    file.stamps = allocate(file.blocks, sizeof *file.stamps);
    file.next_write = file.next_read = 0;
}

static void close_file(void) {
    close(file.descriptor);
    close(file.plain);
    buffer_unmap(file.buffer);
    free(file.stamps);
}

static _Noreturn void fail_transfer(const char *what, ssize_t done) {
    if (done < 0 && errno == EINVAL)
        skip("this file system cannot %s blocks of %ld bytes directly", what, file.block);
    fail("cannot %s the file: %s", what, done < 0 ? strerror(errno) : "it was cut short");
}

static void write_blocks(int descriptor, long count) {
    for (; count > 0; count--, file.next_write = (file.next_write + 1) % file.blocks) {
        file.written[0] = file.stamps[file.next_write] = ++file.clock;
        ssize_t done = pwrite(descriptor, file.written, file.block, file.next_write * file.block);
        if (done != file.block)
            fail_transfer("write", done);
    }
}

static void read_blocks(long count, bool compare_all) {
    for (; count > 0; count--, file.next_read = (file.next_read + 1) % file.blocks) {
        ssize_t done = pread(file.descriptor, file.read, file.block, file.next_read * file.block);
        if (done != file.block)
            fail_transfer("read", done);
        if (file.read[0] != file.stamps[file.next_read] ||
            (compare_all && memcmp(file.read + 1, file.written + 1, file.block - 8) != 0))
            fail("block %ld of the file does not hold what was written", file.next_read);
    }
}

static void obey(int member, int order, long amount) {
    if (order == OPEN)
        open_file(member, (int)amount);
    else if (order == LAY_OUT)
        write_blocks(file.plain, file.blocks);
    else if (order == EMPTY && ftruncate(file.plain, 0) != 0)
        fail("cannot empty the file: %s", strerror(errno));
    else if (order == FORGET)
        drop_cached_pages(file.plain);
    else if (order == WRITE)
        write_blocks(file.descriptor, amount);
    else if (order == READ || order == VERIFY)
        read_blocks(amount, order == VERIFY);
    else if (order == CLOSE)
        close_file();
}

static void write_all(void *state, long blocks) {
    (void)state;
    crew_order(WRITE, blocks);
}

static void read_all(void *state, long blocks) {
    (void)state;
    crew_order(READ, blocks);
}

static void empty_all(void *state) {
    (void)state;
    crew_order(EMPTY, 0);
}

static void forget_all(void *state) {
    (void)state;
    crew_order(FORGET, 0);
}

static void measure_mode(int mode, int processes) {
    crew_order(OPEN, mode);
    tag("io_mode", "%s", modes[mode].name);
    tag_placement(file.buffer.data);
    // Where the page cache is in the way, a repetition is the whole file from a known state.
    Task writing = {.work = write_all, .prepare = empty_all, .iterations = file.blocks};
    Task reading = {.work = read_all, .prepare = forget_all, .iterations = file.blocks};
    if (modes[mode].flags) {
        crew_order(LAY_OUT, 0);
        crew_order(FORGET, 0);
        writing = (Task){.work = write_all, .repetition_seconds = REPETITION_SECONDS};
    }
    if (modes[mode].flags == O_DIRECT)
        reading = (Task){.work = read_all, .repetition_seconds = REPETITION_SECONDS};

    Timing written = measure(writing), read = measure(reading);
    crew_order(VERIFY, file.blocks);
    report_rate("write", (double)file.block * processes, "B/s", written);
    report_rate("read", (double)file.block * processes, "B/s", read);
    crew_order(CLOSE, 0);
}

static void run_file_io(void) {
    const char *folder = option_text("folder", ".");
    int processes = (int)option_number("processes", 1);
    file.block = option_number("block_size", MIB) / SECTOR * SECTOR;
    file.blocks = MAX(option_number("file_size", 0) / file.block, 1);
    check_free_space(folder, (double)file.block * (double)file.blocks * processes);
    if (2 * (size_t)file.block * processes > memory_room())
        skip("the job's memory limit is too low for %d processes' blocks", processes);
    tag("ranks", "%d", processes);
    tag_size("block_size", file.block);
    tag_size("file_size", file.block * file.blocks);
    tag_file_system(folder);

    crew_start(processes, obey);
    for (int mode = 0; mode < COUNT(modes); mode++)
        if (option_has("io_mode", modes[mode].name))
            measure_mode(mode, processes);
    crew_stop();
}

KERNEL("file-io", run_file_io)

#include "ranks/shared_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "harness/storage.h"

typedef struct {
    const FileLibrary *library;
    Ranks ranks;
    char path[PATH_MAX];
    long block, blocks; // bytes of one, and how many each rank has
    uint64_t *written, *read, pass;
    bool collective, compare_all;
} SharedFile;

static uint64_t stamp_of(const SharedFile *file, long block) {
    return file->pass << 40 | block;
}

// A write has not happened until it is on storage.
static void write_file(void *state, long blocks) {
    SharedFile *file = state;
    file->pass++;
    for (long i = 0; i < blocks; i++) {
        long block = i * file->ranks.size + file->ranks.rank;
        file->written[0] = stamp_of(file, block);
        file->library->transfer(true, file->collective, block, file->written);
    }
    file->library->flush();
}

// Each rank reads what the next one wrote.
static void read_file(void *state, long blocks) {
    SharedFile *file = state;
    int writer = (file->ranks.rank + 1) % file->ranks.size;
    for (long i = 0; i < blocks; i++) {
        long block = i * file->ranks.size + writer;
        file->library->transfer(false, file->collective, block, file->read);
        if (file->read[0] != stamp_of(file, block) ||
            (file->compare_all && !pattern_holds(file->read + 1, file->block - 8, writer)))
            fail("block %ld of the shared file does not hold what was written", block);
    }
}

static void forget_file(void *state) {
    SharedFile *file = state;
    file->library->flush(); // MPI shows one rank's writes to another after a sync by each
    int descriptor = ranks_place()->rank_on_node == 0 ? open(file->path, O_RDWR) : -1;
    if (descriptor >= 0) {
        drop_cached_pages(descriptor);
        close(descriptor);
    }
}

static MPI_Info asked_hints(void) {
    MPI_Info hints;
    MPI_Info_create(&hints);
    // Or ROMIO would judge these accesses too tidy to need its aggregators.
    MPI_Info_set(hints, "romio_cb_write", "enable");
    MPI_Info_set(hints, "romio_cb_read", "enable");
    if (option_text("aggregators", NULL)) {
        MPI_Info_set(hints, "cb_nodes", option_text("aggregators", NULL));
        MPI_Info_set(hints, "cb_config_list", "*:*");
    }
    if (option_text("buffer_size", NULL))
        MPI_Info_set(hints, "cb_buffer_size", option_text("buffer_size", NULL));
    return hints;
}

static long hint_in_force(MPI_File handle, const char *key) {
    MPI_Info hints;
    char value[64] = "";
    int present;
    MPI_File_get_info(handle, &hints);
    MPI_Info_get(hints, key, sizeof value - 1, value, &present);
    MPI_Info_free(&hints);
    return present ? strtol(value, NULL, 10) : 0;
}

static void measure_mode(SharedFile *file, bool collective) {
    file->collective = collective;
    file->compare_all = false;
    Task task = {.work = write_file, .state = file, .iterations = file->blocks};
    Timing written = measure(task);
    task.work = read_file;
    task.prepare = forget_file;
    Timing read = measure(task);
    file->compare_all = true;
    read_file(file, file->blocks);
    group_barrier();
    tag("io_mode", collective ? "collective" : "independent");
    report_rate("write", (double)file->block * file->ranks.size, "B/s", written);
    report_rate("read", (double)file->block * file->ranks.size, "B/s", read);
}

void measure_shared_file(const FileLibrary *library) {
    const char *folder = option_text("folder", ".");
    SharedFile file = {.library = library, .ranks = ranks_all()};
    file.block = option_number("block_size", MIB) / 8 * 8;
    file.blocks = MAX(option_number("file_size", 0) / file.block, 1);
    snprintf(file.path, sizeof file.path, "%s/shared", folder);
    check_free_space(folder, (double)file.block * (double)file.blocks * file.ranks.size);
    Buffer buffer = buffer_map(2 * file.block);
    file.written = buffer.data;
    file.read = file.written + file.block / 8;
    pattern_fill(file.written + 1, file.block - 8, file.ranks.rank);
    drop_key("placement");
    tag_size("block_size", file.block);
    tag_size("file_size", file.block * file.blocks);
    tag_file_system(folder);

    MPI_Info hints = asked_hints();
    MPI_File handle =
        library->create(file.path, file.ranks, hints, file.blocks * file.ranks.size, file.block);
    MPI_Info_free(&hints);
    measure_mode(&file, false);
    long aggregators = hint_in_force(handle, "cb_nodes");
    long buffer_size = hint_in_force(handle, "cb_buffer_size");
    if (aggregators > 0)
        tag("aggregators", "%ld", MIN(aggregators, file.ranks.size));
    if (buffer_size > 0)
        tag_size("buffer_size", buffer_size);
    measure_mode(&file, true);
    library->close();
    if (file.ranks.rank == 0)
        unlink(file.path);
    buffer_unmap(buffer);
}

#include "harness/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "harness/group.h"
#include "harness/language.h"
#include "harness/memory.h"
#include "harness/report.h"

#define MOST_OF_FREE_SPACE 0.5
enum { TMPFS = 0x01021994 };

void tag_file_system(const char *folder) {
    char path[PATH_MAX];
    FILE *mounts = realpath(folder, path) ? setmntent("/proc/self/mounts", "r") : NULL;
    if (!mounts)
        return;
    size_t longest = 0;
    for (struct mntent *mount; (mount = getmntent(mounts));) {
        size_t length = strcmp(mount->mnt_dir, "/") == 0 ? 0 : strlen(mount->mnt_dir);
        bool holds = strncmp(path, mount->mnt_dir, length) == 0 && strchr("/", path[length]);
        if (holds && length >= longest) {
            longest = length;
            tag("file_system", "%s", mount->mnt_type);
        }
    }
    endmntent(mounts);
}

void check_free_space(const char *folder, double bytes) {
    struct statfs system;
    if (statfs(folder, &system) != 0)
        fail("%s cannot be reached from every node: %s", folder, strerror(errno));
    double room = MOST_OF_FREE_SPACE * (double)system.f_bavail * (double)system.f_bsize;
    if (system.f_type == TMPFS) // its files count against the job's memory
        room = fmin(room, (double)memory_room() * group_processes_on_node());
    if (system.f_blocks && bytes > room)
        skip("it would write %.0f MiB, and %s can spare %.0f MiB", bytes / MIB, folder, room / MIB);
}

void drop_cached_pages(int descriptor) {
    if (fdatasync(descriptor) != 0)
        fail("cannot flush the file: %s", strerror(errno));
    posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
}

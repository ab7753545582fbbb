// What the I/O kernels ask of a file system.
#pragma once

// Sets the tag `file_system` to the type of the one that holds the folder.
void tag_file_system(const char *folder);

// Skips the kernel unless this node can put so many bytes there and harm nobody.
void check_free_space(const char *folder, double bytes);

// Makes the next read of an open file come from storage.
void drop_cached_pages(int descriptor);

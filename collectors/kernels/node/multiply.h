// Goto's matrix multiplication: blocks packed to fit the caches, around a tile held in registers.
#pragma once

#include "vector/paths.h"

// The columns of b in one block, for a thread that has this much L2; 0 if that is not known.
long multiply_width(size_t l2_bytes);

// Doubles of room for packed blocks that `multiply` needs.
size_t multiply_room(long n, long width);

// c = a b, for square matrices stored by rows. `room` is aligned to a VECTOR_BLOCK.
void multiply(const VectorPath *path, long n, long width, const double *a, const double *b,
              double *c, double *room);

// The clock that a kernel was asked to run at.
#pragma once

// With the option `cpu_frequency`, records the clock that this CPU is held to, or skips the kernel
// if that is another. Slurm ignores a --cpu-freq that the site does not allow.
void clock_confirm(void);

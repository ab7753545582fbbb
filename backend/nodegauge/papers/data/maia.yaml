subject: Maia
citation: >-
  Saini et al., An Early Performance Evaluation of Many Integrated Core Architecture Based SGI
  Rackable Computing System
machines: {maia-host: Maia's host, maia-phi: Maia's Phi, maia: Maia}
command: sbatch --nodes=2 --exclusive --wrap 'nodegauge-collect run --suite maia'
unmeasured: [Figure 1, Figure 2, Figure 3, Table 1]
figures:
  - numbers: [Figure 4]
    title: STREAM triad against threads
    found: The Phi's bandwidth fell beyond two threads on a core.
    source: Section 6.1
    needs: &cores a node with two cores or more
    plots:
      - {draw: [stream triad], x: [threads], by: [stores], reading: peak}
    values:
      - {what: 1 thread on each core, of: stream triad threads_per_core=1, at: threads=59,
         was: {maia-phi: 180 GB/s}}
      - {what: 2 threads on each core, of: stream triad threads_per_core=2, at: threads=118,
         was: {maia-phi: 180 GB/s}}
      - {what: more than 2 threads on each core, of: stream triad threads_per_core>2,
         at: threads=236, was: {maia-phi: 140 GB/s}}

  - numbers: [Figure 5]
    title: Latency of loads against the working set
    found: The host showed four levels, and the Phi three.
    source: Section 6.2
    needs: &suite the suite's run on one node
    plots:
      - {draw: [memory-latency latency], x: [working_set]}
    values:
      - {what: L1 latency, of: memory-latency latency level=L1,
         was: {maia-host: 1.5 ns, maia-phi: 2.9 ns}}
      - {what: L2 latency, of: memory-latency latency level=L2,
         was: {maia-host: 4.6 ns, maia-phi: 22.9 ns}}
      - {what: L3 latency, of: memory-latency latency level=L3, was: {maia-host: 15 ns}}
      - {what: memory latency, of: memory-latency latency level=ddr|hbm, at: level=ddr,
         was: {maia-host: 81 ns}}
      - {what: the Phi's memory latency, of: memory-latency latency level=ddr|hbm, at: level=gddr,
         was: {maia-phi: 295 ns}}

  - numbers: [Figure 6]
    title: Read and write bandwidth of one core
    found: At every level a core of the Phi had a small fraction of the host's bandwidth.
    source: Section 6.2
    needs: *suite
    plots:
      - draw:
          - "read: memory-bandwidth read threads=1"
          - "write: memory-bandwidth write threads=1 stores!=streaming"
        x: [level]
        reading: order
    values:
      - {what: L1 read, was: {maia-host: 12.6 GB/s, maia-phi: 1680 MB/s},
         of: memory-bandwidth read threads=1 level=L1}
      - {what: L2 read, was: {maia-host: 12.3 GB/s, maia-phi: 971 MB/s},
         of: memory-bandwidth read threads=1 level=L2}
      - {what: L3 read, was: {maia-host: 11.6 GB/s},
         of: memory-bandwidth read threads=1 level=L3}
      - {what: memory read, was: {maia-host: 7.5 GB/s}, at: level=ddr,
         of: memory-bandwidth read threads=1 level=ddr|hbm}
      - {what: the Phi's memory read, was: {maia-phi: 504 MB/s}, at: level=gddr,
         of: memory-bandwidth read threads=1 level=ddr|hbm}
      - {what: L1 write, was: {maia-host: 10.4 GB/s, maia-phi: 1538 MB/s},
         of: memory-bandwidth write threads=1 level=L1 stores!=streaming}
      - {what: L2 write, was: {maia-host: 9.5 GB/s, maia-phi: 962 MB/s},
         of: memory-bandwidth write threads=1 level=L2 stores!=streaming}
      - {what: L3 write, was: {maia-host: 8.6 GB/s},
         of: memory-bandwidth write threads=1 level=L3 stores!=streaming}
      - {what: memory write, was: {maia-host: 7.2 GB/s}, at: level=ddr,
         of: memory-bandwidth write threads=1 level=ddr|hbm stores!=streaming}
      - {what: the Phi's memory write, was: {maia-phi: 263 MB/s}, at: level=gddr,
         of: memory-bandwidth write threads=1 level=ddr|hbm stores!=streaming}

  - numbers: [Figure 7]
    title: MPI latency between host and devices
    found: It was higher wherever the second Phi took part, and the software's update left it alone.
    source: Section 6.3
    needs: &devices accelerators, and OSU's benchmarks built for them
    command: &osu >-
      for b in 'H D' 'D D'; do for p in osu_latency osu_bw; do
      nodegauge-collect wrap -- srun --nodes=1 --ntasks=2 $p $b; done; done
    plots:
      - {draw: [pingpong latency buffers=*], x: [message_size], by: [buffers, software]}
    stand_in:
      - {draw: [pingpong latency buffers!=*], x: [message_size], by: [placement, software]}
    values:
      - {what: host to first device before the update, was: {maia: 3.3 µs},
         at: placement=host-phi0 software=pre-update,
         of: pingpong latency buffers=h-d message_size<2}
      - {what: host to second device before the update, was: {maia: 4.6 µs},
         at: placement=host-phi1 software=pre-update,
         of: pingpong latency buffers=h-d message_size<2}
      - {what: device to device before the update, was: {maia: 6.3 µs},
         at: placement=phi0-phi1 software=pre-update,
         of: pingpong latency buffers=d-d message_size<2}
      - {what: host to first device after the update, was: {maia: 3.3 µs},
         at: placement=host-phi0 software=post-update,
         of: pingpong latency buffers=h-d message_size<2}
      - {what: host to second device after the update, was: {maia: 4.1 µs},
         at: placement=host-phi1 software=post-update,
         of: pingpong latency buffers=h-d message_size<2}
      - {what: device to device after the update, was: {maia: 6.6 µs},
         at: placement=phi0-phi1 software=post-update,
         of: pingpong latency buffers=d-d message_size<2}

  - numbers: [Figure 8]
    title: MPI bandwidth between host and devices
    found: The update raised it several times over, and made the two Phis equal.
    source: Section 6.3
    needs: *devices
    command: *osu
    plots:
      - {draw: [unidirectional bandwidth buffers=*], x: [message_size], by: [buffers, software],
         reading: peak}
    stand_in:
      - {draw: [pingpong bandwidth buffers!=*], x: [message_size], by: [placement, software],
         reading: peak}
    values:
      - {what: host to first device before the update, was: {maia: 1.6 GB/s},
         at: placement=host-phi0 software=pre-update,
         of: unidirectional bandwidth buffers=h-d message_size=4MiB}
      - {what: host to second device before the update, was: {maia: 455 MB/s},
         at: placement=host-phi1 software=pre-update,
         of: unidirectional bandwidth buffers=h-d message_size=4MiB}
      - {what: device to device before the update, was: {maia: 444 MB/s},
         at: placement=phi0-phi1 software=pre-update,
         of: unidirectional bandwidth buffers=d-d message_size=4MiB}
      - {what: host to first device after the update, was: {maia: 6 GB/s},
         at: placement=host-phi0 software=post-update,
         of: unidirectional bandwidth buffers=h-d message_size=4MiB}
      - {what: host to second device after the update, was: {maia: 6 GB/s},
         at: placement=host-phi1 software=post-update,
         of: unidirectional bandwidth buffers=h-d message_size=4MiB}
      - {what: device to device after the update, was: {maia: 899 MB/s},
         at: placement=phi0-phi1 software=post-update,
         of: unidirectional bandwidth buffers=d-d message_size=4MiB}

  - numbers: [Figure 9]
    title: Gain in MPI bandwidth from newer software
    found: Most of the gain came with messages of 256 KB and more.
    source: Section 6.3
    needs: the same runs under two versions of MPI, or with two values of context.software
    plots:
      - draw: [pingpong bandwidth]
        x: [message_size]
        by: [placement, software]
        compare: software
        relative: compare
    values:
      - {what: host to first device for small messages, was: {maia: 1 to 1.5×}}
      - {what: host to second device for small messages, was: {maia: 1 to 1.3×}}
      - {what: host to first device from 256 KB, was: {maia: 2 to 3.8×}}
      - {what: host to second device from 256 KB, was: {maia: 7 to 13×}}
      - {what: device to device from 256 KB, was: {maia: 1.8 to 2×}}

  - numbers: [Figure 10]
    title: A ring of sends inside a node
    found: For code that mostly communicates, one rank on each core of the Phi was best.
    source: Section 6.4
    needs: *cores
    plots:
      - draw: [ring bandwidth nodes=1]
        x: [message_size]
        by: [ranks_per_node]
        reading: peak
    values:
      - {what: speed over a Phi with 1 rank on each core, was: {maia-host: 1.3 to 3.5×}}
      - {what: speed over a Phi with 4 ranks on each core, was: {maia-host: 24 to 54×}}

  - numbers: [Figure 11]
    title: Broadcast inside a node
    found: More than one rank on a core of the Phi slowed it drastically.
    source: Section 6.4
    needs: *cores
    plots:
      - draw: [collectives latency operation=bcast nodes=1]
        x: [message_size]
        by: [ranks_per_node]
    values:
      - {what: speed over a Phi with 1 rank on each core, was: {maia-host: 1.1 to 3.8×}}
      - {what: speed over a Phi with 4 ranks on each core, was: {maia-host: 20 to 35×}}

  - numbers: [Figure 12]
    title: Allreduce inside a node
    found: The host was faster than the Phi at every size.
    source: Section 6.4
    needs: *cores
    plots:
      - draw: [collectives latency operation=allreduce nodes=1]
        x: [message_size]
        by: [ranks_per_node]
    values:
      - {what: speed over a Phi with 1 rank on each core, was: {maia-host: 2.2 to 13.4×}}
      - {what: speed over a Phi with 4 ranks on each core, was: {maia-host: 28 to 104×}}

  - numbers: [Figure 13]
    title: Allgather inside a node
    found: On the Phi its time jumped at 2 KB and 4 KB, where the algorithm changes.
    source: Section 6.4
    needs: *cores
    plots:
      - draw: [collectives latency operation=allgather nodes=1]
        x: [message_size]
        by: [ranks_per_node]
    values:
      - {what: speed over a Phi with 1 rank on each core, was: {maia-host: 2.6 to 17.1×}}
      - {what: speed over a Phi with 4 ranks on each core, was: {maia-host: 68 to 1146×}}

  - numbers: [Figure 14]
    title: All-to-all inside a node
    found: With four ranks on a core, the Phi ran out of memory above 4 KB.
    source: Section 6.4
    needs: *cores
    plots:
      - draw: [collectives latency operation=alltoall nodes=1]
        x: [message_size]
        by: [ranks_per_node]
    values:
      - {what: speed over a Phi with 1 rank on each core, was: {maia-host: 8 to 20×}}
      - {what: speed over a Phi with 4 ranks on each core, was: {maia-host: 1003 to 2603×}}

  - numbers: [Figure 15]
    title: Overhead of OpenMP's synchronization
    found: Reduction cost the most and atomic the least, and the Phi nearly ten times the host.
    needs: *suite
    plots:
      - draw: [openmp overhead]
        x: [construct]
        by: [threads_per_core]
        reading: order
        claim: {key: construct, best: atomic, worst: reduction}

  - numbers: [Figure 16]
    title: Overhead of OpenMP's loop schedules
    found: Static cost the least and dynamic the most, and the Phi about ten times the host.
    needs: *suite
    plots:
      - draw: [openmp overhead]
        x: [chunk]
        by: [schedule, threads_per_core]
        claim: {key: schedule, best: static, worst: dynamic}

  - numbers: [Figure 17]
    title: Sequential reads and writes of one process
    found: The Phi reached NFS through a virtual network over PCIe, and was far slower.
    source: Section 6.6
    needs: *suite
    remark: Our buffered writes end in the page cache; reads come after it is dropped.
    plots:
      - draw:
          - "write: file-io write io_mode=buffered ranks=1"
          - "read: file-io read io_mode=buffered ranks=1"
        x: [block_size]
    values:
      - {what: write, of: file-io write io_mode=buffered ranks=1, take: peak,
         was: {maia-host: about 210 MB/s, maia-phi: about 80 MB/s}}
      - {what: read, of: file-io read io_mode=buffered ranks=1, take: peak,
         was: {maia-host: 295 MB/s, maia-phi: 75 MB/s}}

  - numbers: [Figure 18]
    title: Bandwidth of offloading
    found: The first Phi was about 3% faster than the second, and both dipped at 64 KB.
    source: Section 6.7
    needs: an accelerator, and its OpenMP compiler
    command: NODEGAUGE_OFFLOAD_CC='COMPILER FLAGS' nodegauge-collect run --kernel offload
    plots:
      - {draw: [offload to_device device_kind!=cpu], x: [transfer_size], by: [device],
         reading: peak}
    stand_in:
      - {draw: [offload to_device device_kind=cpu], x: [transfer_size], by: [device], reading: peak}
    values:
      - {what: large transfers to the device, of: offload to_device device_kind!=cpu, take: peak,
         was: {maia: about 6.4 GB/s}}

  - numbers: [Figure 19]
    title: The NAS Parallel Benchmarks in OpenMP
    found: On the Phi, BT was fastest and CG slowest, mostly at three threads on a core.
    needs: runs of the NAS Parallel Benchmarks' OpenMP version, class C
    command: for b in bt cg ft lu mg sp; do nodegauge-collect wrap -- bin/$b.C.x; done
    plots:
      - draw: [npb-* operation_rate ranks<2]
        x: [benchmark]
        by: [programming_mode, threads]
        several: [benchmark]
        reading: order
        claim: {key: benchmark, best: npb-bt, worst: npb-cg}

  - numbers: [Figure 20]
    title: The NAS Parallel Benchmarks in MPI
    found: FT did not fit the Phi's memory, and the best ranks on a core differed by benchmark.
    needs: runs of the NAS Parallel Benchmarks' MPI version, class C
    command: >-
      for b in bt cg ft lu mg sp; do
      nodegauge-collect wrap -- srun --nodes=1 --ntasks=16 bin/$b.C.x; done
    plots:
      - {draw: [npb-* operation_rate ranks>1], x: [benchmark], by: [programming_mode, ranks],
         several: [benchmark], reading: order}

  - numbers: [Figure 21]
    title: Cart3D against threads
    found: On the Phi four threads on a core were best.
    source: Section 6.9
    needs: runs of Cart3D on one case, at two counts of threads or more
    command: nodegauge import threads-*/history.dat
    plots:
      - {draw: [cart3d cpu_time], x: [threads], by: [programming_mode], reading: peak}
    values:
      - {what: speed over the Phi's best, was: {maia-host: 2×}}

  - numbers: [Figure 22]
    title: OVERFLOW by threads on each rank
    found: The host was best with MPI alone, and the Phi with 8 ranks of 28 threads.
    source: Section 6.9
    needs: runs of OVERFLOW on one node, split in several ways
    command: >-
      for t in 1 2 4 8; do OMP_NUM_THREADS=$t nodegauge-collect wrap --benchmark overflow --
      srun --nodes=1 --ntasks=$((16 / t)) --cpus-per-task=$t overflowmpi; done
    plots:
      - &splits
        draw: [overflow time|wall_time programming_mode!=symmetric]
        x: [threads]
        by: [programming_mode, ranks*threads]
        reading: split
        claim: {key: threads, best: 1}
    stand_in:
      - {<<: *splits, draw: [halo-cg solve_time scaling=strong nodes=1]}
    values:
      - {what: best speed over the Phi's best, was: {maia-host: 1.8×}}

  - numbers: [Figure 23]
    title: OVERFLOW on host and devices together
    found: A host with two Phis beat the host alone, but not two hosts.
    source: Section 6.9
    needs: runs of OVERFLOW with ranks on both the host and its accelerators
    command: >-
      nodegauge-collect wrap --benchmark overflow --tag programming_mode=symmetric --
      srun overflowmpi
    plots:
      - draw: [overflow time|wall_time programming_mode=symmetric]
        x: [ranks*threads]
        by: [software]
        reading: order
        compare: software
    values:
      - {what: speed over the host alone, was: {maia: 1.9×}}
      - {what: gain from the software's update, was: {maia: 2 to 28%}}

  - numbers: [Figure 24]
    title: Gain from collapsing MG's loops
    found: It helped the Phi and not the host. Leaving the Phi's last core free helped as well.
    source: Section 6.9
    needs: runs of NPB's MG as it comes, and with its nested OpenMP loops collapsed
    command: >-
      nodegauge-collect wrap -- bin/mg.C.x;
      nodegauge-collect wrap --tag variant=collapsed -- bin/mg-collapsed.C.x
    plots:
      - draw:
          - "the original: npb-mg operation_rate variant!=* ranks<2"
          - "collapsed: npb-mg operation_rate variant=collapsed ranks<2"
        x: [threads]
        by: [programming_mode]
        reading: order
        compare: result
        relative: compare
    values:
      - {what: gain on the Phi, was: {maia: 25 to 28%}}
      - {what: loss on the host, was: {maia: 1%}}

  - numbers: [Figure 25]
    title: MG by programming mode
    found: Moving the data made every way to offload it far slower than either native run.
    source: Section 6.9
    needs: runs of NPB's MG on the host, and on or offloaded to an accelerator
    command: >-
      nodegauge-collect wrap --tag programming_mode=offload --tag variant=loop -- bin/mg-loop.C.x
    plots:
      - draw: [npb-mg operation_rate ranks<2]
        x: [programming_mode]
        by: [variant]
        along: [threads, threads_per_core, accelerator]
        several: [programming_mode]
        reading: order
    stand_in:
      - draw:
          - "on the host: stream triad"
          - "all offloaded: offload triad"
          - "one loop offloaded: offload triad_with_transfers"
        x: [programming_mode]
        reading: order
    values:
      - {what: native on the host, was: {maia-host: 23.5 Gop/s}, at: threads=16,
         of: npb-mg operation_rate programming_mode=native-host threads_per_core<2 ranks<2}
      - {what: the same with 2 threads on each core, was: {maia-host: 22.2 Gop/s}, at: threads=32,
         of: npb-mg operation_rate programming_mode=native-host threads_per_core=2}
      - {what: native on the device, was: {maia-phi: 29.9 Gop/s}, at: threads=177,
         of: npb-mg operation_rate programming_mode=native-device}

  - numbers: [Figure 26]
    title: Overhead of three ways to offload MG
    found: Offloading one loop cost the most, and offloading everything the least.
    needs: &profile >-
      the offloading runtime's profile of MG, as a table with the columns benchmark, metric, value,
      unit and variant (loop, subroutine or whole)
    command: nodegauge import mg-offload.csv
    plots:
      - draw: [npb-mg offload_overhead]
        x: [variant]
        reading: order
        claim: {key: variant, best: whole, worst: loop}

  - numbers: [Figure 27]
    title: Calls and data of the three ways
    found: Offloading one loop made the most calls and moved the most data.
    needs: *profile
    command: nodegauge import mg-offload.csv
    plots:
      - {draw: [npb-mg offload_calls], x: [variant], reading: order}
      - {draw: [npb-mg offload_data], x: [variant], reading: order}

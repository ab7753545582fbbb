subject: Theta
citation: Parker et al., Early Evaluation of the Cray XC40 Xeon Phi System Theta
machines: {theta: Theta}
command: sbatch --nodes=8 --exclusive --wrap 'nodegauge-collect run --suite theta'
unmeasured: [Figure 1, Figure 2, Table I, Table VI]
figures:
  - numbers: [Figure 3]
    title: DGEMM by matrix size and threads per core
    found: Small matrices already ran near the peak, and further threads on a core added nothing.
    source: Section III-A
    needs: cores with several hardware threads
    remark: >-
      Each thread multiplies matrices of its own. Our peak is that of a measured FMA loop; the
      paper's is calculated from the AVX clock.
    plots:
      - draw: [dgemm flops]
        x: [size, matrix_size]
        by: [threads_per_core]
        several: [threads_per_core]
        reading: peak
        claim: {key: threads_per_core, best: 1}
    values:
      - {what: best rate of a node, of: dgemm flops, take: peak, was: {theta: over 1.9 Tflop/s}}
      - {what: share of the peak, of: dgemm peak_share threads_per_core=1 size>1000,
         was: {theta: 86%}}

  - numbers: [Figure 4]
    title: OpenMP overhead against threads
    found: Each overhead rose with the square root of the thread count.
    source: Section III-A
    needs: three thread counts or more for the fit
    plots:
      - draw: [openmp overhead construct=barrier|reduction|parallel-for]
        x: [threads]
        by: [construct]
        reading: sqrt
    values:
      - {what: overhead from 1 to 256 threads, was: {theta: 130 to 25000 cycles}}

  - numbers: [Figure 5]
    title: Reduction inside a node, in OpenMP and in MPI
    found: MPI was clearly faster at middle counts, and the two were close at either end.
    needs: four cores or more, for two counts of ranks
    plots:
      - draw:
          - "OpenMP: openmp overhead construct=reduction"
          - "MPI: collectives latency operation=allreduce message_size=8 nodes=1"
        x: [ranks*threads]
        compare: result
        claim: {key: result, best: MPI}

  - numbers: [Table II]
    title: Latency and bandwidth of the caches and memories
    found: >-
      HBM gave over five times the bandwidth of DDR, at a slightly higher latency. Streaming stores
      helped in flat mode only, and in cache mode the triad differed widely among nodes.
    needs: nodes with HBM, measured once in flat mode and once in cache mode
    remark: The paper does not say how it measured the caches' bandwidth. Ours is one core's reads.
    values:
      - {what: L1 latency, of: memory-latency latency level=L1, was: {theta: 3.1 ns}}
      - {what: L2 latency, of: memory-latency latency level=L2, was: {theta: 12.2 ns}}
      - {what: HBM latency, of: memory-latency latency level=hbm, was: {theta: 161 ns}}
      - {what: DDR latency, was: {theta: 140 ns},
         of: memory-latency latency level=ddr memory_mode!=cache}
      - {what: L1 bandwidth, of: memory-bandwidth read level=L1, was: {theta: 28.4 GB/s}}
      - {what: L2 bandwidth, of: memory-bandwidth read level=L2, was: {theta: 30.9 GB/s}}
      - {what: triad from HBM with regular stores, was: {theta: 346 GB/s},
         at: threads=63 working_set=7.5GB,
         of: stream triad memory_mode=flat memory=hbm stores=regular}
      - {what: triad from HBM with streaming stores, was: {theta: 485 GB/s},
         at: threads=63 working_set=7.5GB,
         of: stream triad memory_mode=flat memory=hbm stores=streaming}
      - {what: triad from DDR with regular stores, was: {theta: 66 GB/s},
         at: threads=63 working_set=7.5GB,
         of: stream triad memory_mode=flat memory=ddr stores=regular}
      - {what: triad from DDR with streaming stores, was: {theta: 88 GB/s},
         at: threads=63 working_set=7.5GB,
         of: stream triad memory_mode=flat memory=ddr stores=streaming}
      - {what: triad inside the HBM cache with regular stores, was: {theta: 344 GB/s},
         at: threads=63 working_set=7.5GB,
         of: stream triad memory_mode=cache working_set<16GB stores=regular}
      - {what: triad inside the HBM cache with streaming stores, was: {theta: 352 GB/s},
         at: threads=63 working_set=7.5GB,
         of: stream triad memory_mode=cache working_set<16GB stores=streaming}
      - {what: triad beyond the HBM cache with regular stores, was: {theta: 67 GB/s},
         at: threads=63 working_set=120GB,
         of: stream triad memory_mode=cache working_set>16GB stores=regular}
      - {what: triad beyond the HBM cache with streaming stores, was: {theta: 59 GB/s},
         at: threads=63 working_set=120GB,
         of: stream triad memory_mode=cache working_set>16GB stores=streaming}
      - {what: lowest triad inside the HBM cache, was: {theta: 225 GB/s},
         take: lowest, at: working_set=7.5GB, source: Section III-B,
         of: stream triad memory_mode=cache working_set<16GB stores=streaming}
      - {what: best triad of one core, was: {theta: over 14 GB/s},
         take: peak, source: Section III-B,
         of: stream triad threads=1}

  - numbers: [Figure 6]
    title: Message rate between two nodes
    found: One core could not reach the highest rate, which grew in step with the ranks.
    source: Section III-C
    needs: &two-nodes a job of two nodes or more
    plots:
      - draw: [multi-pair message_rate placement=inter-node]
        x: [message_size]
        by: [ranks_per_node]
        reading: peak
    values:
      - {what: 1-byte messages from every core, was: {theta: 23.7 Mmsg/s}, at: ranks_per_node=64,
         of: multi-pair message_rate placement=inter-node message_size=1}

  - numbers: [Figure 7]
    title: Bandwidth of many pairs between two nodes
    found: One rank on a node could not fill the link.
    source: Section III-C
    needs: *two-nodes
    plots:
      - draw: [multi-pair bandwidth placement=inter-node]
        x: [message_size]
        by: [ranks_per_node]
        reading: peak
    values:
      - {what: peak of all pairs, take: peak, was: {theta: about 11.4 GB/s},
         of: multi-pair bandwidth placement=inter-node}
      - {what: peak of one pair, take: peak, was: {theta: about 8 GB/s},
         of: multi-pair bandwidth placement=inter-node ranks_per_node=1}
      - {what: ranks per node that fill the link, take: saturation, x: ranks_per_node,
         was: {theta: about 16}, of: multi-pair bandwidth placement=inter-node message_size=1MiB}

  - numbers: [Figure 8]
    title: Bandwidth one way and both ways
    found: Both stayed well under the 16 GB/s of the adapter's PCIe link.
    source: Section III-C
    needs: *two-nodes
    plots:
      - draw:
          - "one way: unidirectional bandwidth placement=inter-node"
          - "both ways: bidirectional bandwidth placement=inter-node"
        x: [message_size]
        compare: result
    values:
      - {what: peak one way, take: peak, was: {theta: about 8 GB/s},
         of: unidirectional bandwidth placement=inter-node}
      - {what: peak both ways, take: peak, was: {theta: about 12 GB/s},
         of: bidirectional bandwidth placement=inter-node}

  - numbers: [Table III]
    title: Latency of empty and one-byte messages
    found: Empty puts and gets were far quicker, perhaps because they never left the node.
    needs: *two-nodes
    values:
      - {what: ping-pong of 0 B, was: {theta: 3.07 µs},
         of: pingpong latency placement=inter-node message_size=0 ranks=2}
      - {what: ping-pong of 1 B, was: {theta: 3.22 µs},
         of: pingpong latency placement=inter-node message_size=1 ranks=2}
      - {what: put of 0 B, was: {theta: 0.61 µs},
         of: rma-put latency placement=inter-node message_size=0 direction!=* ranks=2}
      - {what: put of 1 B, was: {theta: 2.90 µs},
         of: rma-put latency placement=inter-node message_size=1 direction!=* ranks=2}
      - {what: get of 0 B, was: {theta: 0.61 µs},
         of: rma-get latency placement=inter-node message_size=0 ranks=2}
      - {what: get of 1 B, was: {theta: 4.70 µs},
         of: rma-get latency placement=inter-node message_size=1 ranks=2}

  - numbers: [Figure 9]
    title: Bandwidth of one-sided gets
    found: With huge pages, moderate messages already reached the peak.
    source: Section III-C
    needs: &huge-pages a job of two nodes or more, with huge pages
    plots:
      - draw: [rma-get bandwidth placement=inter-node ranks=2]
        x: [message_size]
        by: [page_size]
        compare: page_size
        claim: {key: page_size, best: 2MiB}
    values:
      - {what: peak through uGNI, take: peak, was: {theta: about 2 GB/s},
         of: rma-get bandwidth placement=inter-node ranks=2}
      - {what: peak through DMAPP, take: peak, was: {theta: 8 GB/s},
         of: rma-get bandwidth placement=inter-node ranks=2}

  - numbers: [Figure 10]
    title: Bandwidth of one-sided puts, both ways
    found: Cray's DMAPP layer and huge pages each raised it.
    source: Section III-C
    needs: *huge-pages
    plots:
      - draw: [rma-put bandwidth placement=inter-node direction=both-ways ranks=2]
        x: [message_size]
        by: [page_size]
        compare: page_size
        claim: {key: page_size, best: 2MiB}
    values:
      - {what: peak through DMAPP, take: peak, was: {theta: about 11.6 GB/s},
         of: rma-put bandwidth placement=inter-node direction=both-ways ranks=2}

  - numbers: [Figure 11]
    title: Collectives of 8 KiB against nodes
    found: Allreduce was slowest and grew fastest, and gather beat broadcast.
    needs: a job of three nodes or more
    plots:
      - draw:
          - collectives latency operation=bcast|gather|allreduce message_size=8KiB ranks_per_node=1
        x: [nodes]
        by: [operation]
        claim: {key: operation, best: gather, worst: allreduce}

  - numbers: [Table IV]
    title: Power of DGEMM by threads per core
    found: One thread on each core was fastest and drew the least power.
    needs: a power meter (Cray's counters, RAPL or hwmon), and four hardware threads on a core
    values:
      - {what: rate at 1 thread per core, was: {theta: 1249.5 Gflop/s},
         at: size=1024 memory_mode=flat memory=hbm,
         of: dgemm flops threads_per_core=1}
      - {what: power at 1 thread per core, was: {theta: 284.6 W},
         at: size=1024 memory_mode=flat memory=hbm,
         of: dgemm flops_power threads_per_core=1}
      - {what: rate per watt at 1 thread per core, was: {theta: 4.39 Gflop/s/W},
         at: size=1024 memory_mode=flat memory=hbm,
         of: dgemm flops_per_watt threads_per_core=1}
      - {what: time of 1000 multiplications at 1 thread per core, was: {theta: 110.0 s}}
      - {what: energy of them at 1 thread per core, was: {theta: 31.3 kJ}}
      - {what: rate at 2 threads per core, was: {theta: 1158.7 Gflop/s},
         at: size=1024 memory_mode=flat memory=hbm,
         of: dgemm flops threads_per_core=2}
      - {what: power at 2 threads per core, was: {theta: 285.4 W},
         at: size=1024 memory_mode=flat memory=hbm,
         of: dgemm flops_power threads_per_core=2}
      - {what: rate per watt at 2 threads per core, was: {theta: 4.06 Gflop/s/W},
         at: size=1024 memory_mode=flat memory=hbm,
         of: dgemm flops_per_watt threads_per_core=2}
      - {what: time of 1000 multiplications at 2 threads per core, was: {theta: 118.6 s}}
      - {what: energy of them at 2 threads per core, was: {theta: 33.9 kJ}}
      - {what: rate at 4 threads per core, was: {theta: 979.3 Gflop/s},
         at: size=1024 memory_mode=flat memory=hbm,
         of: dgemm flops threads_per_core=4}
      - {what: power at 4 threads per core, was: {theta: 295.0 W},
         at: size=1024 memory_mode=flat memory=hbm,
         of: dgemm flops_power threads_per_core=4}
      - {what: rate per watt at 4 threads per core, was: {theta: 3.32 Gflop/s/W},
         at: size=1024 memory_mode=flat memory=hbm,
         of: dgemm flops_per_watt threads_per_core=4}
      - {what: time of 1000 multiplications at 4 threads per core, was: {theta: 140.3 s}}
      - {what: energy of them at 4 threads per core, was: {theta: 41.4 kJ}}

  - numbers: [Table V]
    title: Power of STREAM from HBM and from DDR
    found: HBM moved 4.3 times the bytes for each joule, at 1.2 times the power.
    needs: a power meter (Cray's counters, RAPL or hwmon), and HBM in flat mode
    values:
      - {what: copy from HBM, was: {theta: 420.4 GB/s}, at: threads=64 working_set=15GB,
         of: stream copy memory_mode=flat memory=hbm}
      - {what: power of copy from HBM, was: {theta: 265.8 W}, at: threads=64 working_set=15GB,
         of: stream copy_power memory_mode=flat memory=hbm}
      - {what: copy per watt from HBM, was: {theta: 1.58 GB/s/W}, at: threads=64 working_set=15GB,
         of: stream copy_per_watt memory_mode=flat memory=hbm}
      - {what: scale from HBM, was: {theta: 426.6 GB/s}, at: threads=64 working_set=15GB,
         of: stream scale memory_mode=flat memory=hbm}
      - {what: power of scale from HBM, was: {theta: 267.2 W}, at: threads=64 working_set=15GB,
         of: stream scale_power memory_mode=flat memory=hbm}
      - {what: scale per watt from HBM, was: {theta: 1.60 GB/s/W}, at: threads=64 working_set=15GB,
         of: stream scale_per_watt memory_mode=flat memory=hbm}
      - {what: add from HBM, was: {theta: 471.7 GB/s}, at: threads=64 working_set=15GB,
         of: stream add memory_mode=flat memory=hbm}
      - {what: power of add from HBM, was: {theta: 281.7 W}, at: threads=64 working_set=15GB,
         of: stream add_power memory_mode=flat memory=hbm}
      - {what: add per watt from HBM, was: {theta: 1.67 GB/s/W}, at: threads=64 working_set=15GB,
         of: stream add_per_watt memory_mode=flat memory=hbm}
      - {what: triad from HBM, was: {theta: 449.5 GB/s}, at: threads=64 working_set=15GB,
         of: stream triad memory_mode=flat memory=hbm}
      - {what: power of triad from HBM, was: {theta: 270.5 W}, at: threads=64 working_set=15GB,
         of: stream triad_power memory_mode=flat memory=hbm}
      - {what: triad per watt from HBM, was: {theta: 1.66 GB/s/W}, at: threads=64 working_set=15GB,
         of: stream triad_per_watt memory_mode=flat memory=hbm}
      - {what: copy from DDR, was: {theta: 82.9 GB/s}, at: threads=64 working_set=15GB,
         of: stream copy memory_mode=flat memory=ddr}
      - {what: power of copy from DDR, was: {theta: 216.1 W}, at: threads=64 working_set=15GB,
         of: stream copy_power memory_mode=flat memory=ddr}
      - {what: copy per watt from DDR, was: {theta: 0.38 GB/s/W}, at: threads=64 working_set=15GB,
         of: stream copy_per_watt memory_mode=flat memory=ddr}
      - {what: scale from DDR, was: {theta: 82.9 GB/s}, at: threads=64 working_set=15GB,
         of: stream scale memory_mode=flat memory=ddr}
      - {what: power of scale from DDR, was: {theta: 220.1 W}, at: threads=64 working_set=15GB,
         of: stream scale_power memory_mode=flat memory=ddr}
      - {what: scale per watt from DDR, was: {theta: 0.38 GB/s/W}, at: threads=64 working_set=15GB,
         of: stream scale_per_watt memory_mode=flat memory=ddr}
      - {what: add from DDR, was: {theta: 87.3 GB/s}, at: threads=64 working_set=15GB,
         of: stream add memory_mode=flat memory=ddr}
      - {what: power of add from DDR, was: {theta: 223.4 W}, at: threads=64 working_set=15GB,
         of: stream add_power memory_mode=flat memory=ddr}
      - {what: add per watt from DDR, was: {theta: 0.39 GB/s/W}, at: threads=64 working_set=15GB,
         of: stream add_per_watt memory_mode=flat memory=ddr}
      - {what: triad from DDR, was: {theta: 87.1 GB/s}, at: threads=64 working_set=15GB,
         of: stream triad memory_mode=flat memory=ddr}
      - {what: power of triad from DDR, was: {theta: 224.4 W}, at: threads=64 working_set=15GB,
         of: stream triad_power memory_mode=flat memory=ddr}
      - {what: triad per watt from DDR, was: {theta: 0.39 GB/s/W}, at: threads=64 working_set=15GB,
         of: stream triad_per_watt memory_mode=flat memory=ddr}
      - {what: power of an idle node, was: {theta: 48.4 W}, source: Section III-D}

  - numbers: [Figure 12]
    title: Strong scaling of LAMMPS
    found: Exchanging particles among neighbours cost most of what was lost.
    source: Section IV-A
    needs: runs of LAMMPS on one input, at two sizes of job or more
    command: >-
      for n in 1 2 4 8; do nodegauge-collect wrap --
      srun --nodes=$n --ntasks-per-node=64 lmp -in in.rhodo; done
    plots:
      - {draw: [lammps time], x: [nodes, ranks], reading: strong}
    values:
      - {what: efficiency on 3072 nodes with 32 million atoms, was: {theta: 50%}}
      - {what: speed of a node over one of Mira, was: {theta: 5.2×}}
      - {what: the same with Intel's package, was: {theta: 10.8×}}

  - numbers: [Figure 13]
    title: Weak scaling of MILC, before and after a reboot
    found: >-
      It ran faster just after a reboot, when the cache had few page conflicts and the network few
      other jobs.
    needs: the same runs of MILC before and after a reboot, with equal lattice sites on each node
    command: >-
      for n in 1 2 4 8; do nodegauge-collect wrap --tag scaling=weak --
      srun --nodes=$n --ntasks-per-node=64 su3_rhmd_hisq input-$n; done
    plots:
      - &reboot
        draw: [milc time scaling=weak]
        x: [nodes, ranks]
        by: [boot]
        along: [lattice]
        reading: weak
        compare: boot
        claim: {key: boot, best: after}
    stand_in:
      - {<<: *reboot, draw: [halo-cg solve_time scaling=weak], x: [nodes]}

  - numbers: [Table VII]
    title: Nekbone on one node, by ranks and threads
    found: >-
      The split into ranks and threads hardly mattered, and more than one thread on a core slowed
      it.
    needs: runs of Nekbone on one node with the same elements in all, split in several ways
    command: >-
      for t in 1 2 4 8; do OMP_NUM_THREADS=$t nodegauge-collect wrap --
      srun --nodes=1 --ntasks=$((64 / t)) --cpus-per-task=$t nekbone; done
    plots:
      - &splits
        draw: [nekbone solve_time placement!=inter-node]
        x: [ranks]
        by: [ranks*threads]
        same: [elements_per_rank*ranks]
        reading: split
        relative: best
    stand_in:
      - {<<: *splits, draw: [halo-cg solve_time nodes=1]}
    values:
      - {what: 1 rank × 64 threads, was: {theta: 3.07 s},
         alone: true, at: ranks=1 threads=64 threads_per_core=1,
         of: nekbone solve_time}
      - {what: 1 rank × 128 threads, was: {theta: 3.65 s},
         alone: true, at: ranks=1 threads=128 threads_per_core=2,
         of: nekbone solve_time}
      - {what: 1 rank × 256 threads, was: {theta: 4.72 s},
         alone: true, at: ranks=1 threads=256 threads_per_core=4,
         of: nekbone solve_time}
      - {what: 2 ranks × 32 threads, was: {theta: 3.00 s},
         alone: true, at: ranks=2 threads=32 threads_per_core=1,
         of: nekbone solve_time}
      - {what: 2 ranks × 64 threads, was: {theta: 3.66 s},
         alone: true, at: ranks=2 threads=64 threads_per_core=2,
         of: nekbone solve_time}
      - {what: 2 ranks × 128 threads, was: {theta: 4.70 s},
         alone: true, at: ranks=2 threads=128 threads_per_core=4,
         of: nekbone solve_time}
      - {what: 4 ranks × 16 threads, was: {theta: 3.02 s},
         alone: true, at: ranks=4 threads=16 threads_per_core=1,
         of: nekbone solve_time}
      - {what: 4 ranks × 32 threads, was: {theta: 3.61 s},
         alone: true, at: ranks=4 threads=32 threads_per_core=2,
         of: nekbone solve_time}
      - {what: 4 ranks × 64 threads, was: {theta: 4.57 s},
         alone: true, at: ranks=4 threads=64 threads_per_core=4,
         of: nekbone solve_time}
      - {what: 8 ranks × 8 threads, was: {theta: 3.02 s},
         alone: true, at: ranks=8 threads=8 threads_per_core=1,
         of: nekbone solve_time}
      - {what: 8 ranks × 16 threads, was: {theta: 3.63 s},
         alone: true, at: ranks=8 threads=16 threads_per_core=2,
         of: nekbone solve_time}
      - {what: 8 ranks × 32 threads, was: {theta: 4.59 s},
         alone: true, at: ranks=8 threads=32 threads_per_core=4,
         of: nekbone solve_time}
      - {what: 16 ranks × 4 threads, was: {theta: 3.05 s},
         alone: true, at: ranks=16 threads=4 threads_per_core=1,
         of: nekbone solve_time}
      - {what: 16 ranks × 8 threads, was: {theta: 3.67 s},
         alone: true, at: ranks=16 threads=8 threads_per_core=2,
         of: nekbone solve_time}
      - {what: 16 ranks × 16 threads, was: {theta: 4.58 s},
         alone: true, at: ranks=16 threads=16 threads_per_core=4,
         of: nekbone solve_time}
      - {what: 32 ranks × 2 threads, was: {theta: 3.04 s},
         alone: true, at: ranks=32 threads=2 threads_per_core=1,
         of: nekbone solve_time}
      - {what: 32 ranks × 4 threads, was: {theta: 3.66 s},
         alone: true, at: ranks=32 threads=4 threads_per_core=2,
         of: nekbone solve_time}
      - {what: 32 ranks × 8 threads, was: {theta: 4.61 s},
         alone: true, at: ranks=32 threads=8 threads_per_core=4,
         of: nekbone solve_time}
      - {what: 64 ranks × 1 thread, was: {theta: 3.14 s},
         alone: true, at: ranks=64 threads=1 threads_per_core=1,
         of: nekbone solve_time}
      - {what: 64 ranks × 2 threads, was: {theta: 3.75 s},
         alone: true, at: ranks=64 threads=2 threads_per_core=2,
         of: nekbone solve_time}
      - {what: 64 ranks × 4 threads, was: {theta: 4.69 s},
         alone: true, at: ranks=64 threads=4 threads_per_core=4,
         of: nekbone solve_time}
      - {what: 128 ranks × 1 thread, was: {theta: 4.10 s},
         alone: true, at: ranks=128 threads=1 threads_per_core=2,
         of: nekbone solve_time}
      - {what: 128 ranks × 2 threads, was: {theta: 5.08 s},
         alone: true, at: ranks=128 threads=2 threads_per_core=4,
         of: nekbone solve_time}
      - {what: 256 ranks × 1 thread, was: {theta: 14.9 s},
         alone: true, at: ranks=256 threads=1 threads_per_core=4,
         of: nekbone solve_time}
      - {what: solve time per element, was: {theta: 0.38 ms}, source: Section IV-C}
      - {what: the same on two Haswell sockets, was: {theta: 1.22 ms}, source: Section IV-C}

  - numbers: [Figure 14, Figure 15]
    title: Weak scaling of Nekbone
    found: >-
      Efficiency fell markedly on Theta, least with the most elements on a node. On Mira, the second
      figure, it hardly fell.
    needs: runs of Nekbone with the same elements on each rank, at two sizes of job or more
    command: &nekbone >-
      for n in 1 2 4 8; do nodegauge-collect wrap --
      srun --nodes=$n --ntasks-per-node=64 nekbone; done
    plots:
      - {draw: [nekbone solve_time], x: [nodes, ranks], by: [elements_per_rank], reading: weak}
    stand_in:
      - {draw: [halo-cg solve_time scaling=weak], x: [nodes], reading: weak}

  - numbers: [Figure 16]
    title: Strong scaling of Nekbone
    found: Larger problems kept their efficiency up to more nodes.
    needs: runs of Nekbone with the same elements in all, at two sizes of job or more
    command: *nekbone
    plots:
      - draw: [nekbone solve_time]
        x: [nodes, ranks]
        by: [elements_per_rank*ranks]
        reading: strong
    stand_in:
      - {draw: [halo-cg solve_time scaling=strong], x: [nodes], reading: strong}

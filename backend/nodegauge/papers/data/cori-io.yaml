subject: I/O on Cori
citation: Liu et al., Understanding the IO Performance Gap Between Cori KNL and Haswell
machines: {cori-haswell: Cori's Haswell, cori-knl: Cori's KNL, cooley: Cooley, theta: Theta}
command: >-
  sbatch --nodes=4 --exclusive --wrap 'nodegauge-collect run --suite cori-io --scratch $SCRATCH'
unmeasured: [Figure 1, Figure 2]
figures:
  - numbers: [Figure 3]
    title: Buffered writes of one core against its clock
    found: Bandwidth fell with the clock, and KNL stayed far behind Haswell at the same clock.
    source: Section II-C
    needs: &clock a node with cpufreq, and root or a Slurm that honours --cpu-freq
    remark: &turbo >-
      A run with the clock left alone stands at the clock's upper limit, which turbo need not reach.
    plots:
      - draw: [&buffered file-io write io_mode!=sync|direct ranks<2 purpose!=narrowing]
        x: [cpu_frequency]
    values:
      - {what: share of Haswell's bandwidth with turbo, was: {cori-knl: 29%}}
      - {what: the same at equal clocks, was: {cori-knl: 43%}}

  - numbers: [Figure 4]
    title: The same through HDF5
    found: It followed the clock as plain writes did.
    needs: parallel HDF5, a node with cpufreq, and root or a Slurm that honours --cpu-freq
    remark: *turbo
    plots:
      - {draw: [hdf5 write io_mode=independent ranks=1 purpose!=narrowing], x: [cpu_frequency]}

  - numbers: [Figure 5, Figure 7, Table I]
    title: A line through buffered writes against the clock
    found: The clock explained most of the variation, and more on KNL than on Haswell.
    source: Table I
    needs: *clock
    plots:
      - draw: [&held file-io write io_mode=buffered ranks<2 purpose=clock-sweep]
        x: [cpu_frequency]
        reading: line
    values:
      - {what: r² of the line, of: *held, take: r2, x: cpu_frequency,
         was: {cori-haswell: 0.79, cori-knl: 0.95}}
      - {what: its bandwidth at a clock of 0, of: *held, take: intercept, x: cpu_frequency,
         was: {cori-haswell: 286.11 MB/s, cori-knl: 41.28 MB/s}}

  - numbers: [Figure 6, Figure 8]
    title: The same line with turbo
    found: It fitted less well, since turbo holds no steady clock.
    needs: *clock
    remark: *turbo
    plots:
      - {draw: [*buffered], x: [cpu_frequency], reading: line}

  - numbers: [Figure 9]
    title: Synchronous writes against the clock
    found: Bandwidth fell steeply and scattered more, and the gap between the processors narrowed.
    source: Section II-D
    needs: *clock
    remark: *turbo
    plots:
      - {draw: [file-io write io_mode=sync ranks<2 purpose!=narrowing], x: [cpu_frequency]}
    values:
      - {what: share of Haswell's bandwidth, was: {cori-knl: 67%}}

  - numbers: [Figure 10, Figure 11]
    title: A line through synchronous writes against the clock
    found: Once the data had to reach storage, the clock hardly mattered.
    source: Section II-D
    needs: *clock
    plots:
      - draw: [&synced file-io write io_mode=sync ranks<2 purpose=clock-sweep]
        x: [cpu_frequency]
        reading: line
    values:
      - {what: r² of the line, of: *synced, take: r2, x: cpu_frequency,
         was: {cori-haswell: 0.03, cori-knl: 0.16}}

  - numbers: [Table II]
    title: Synchronous writes of one core
    found: A buffer in HBM made them slightly slower.
    needs: &hbm a node with HBM in flat mode
    remark: &equal The paper held both processors at one low clock. Ours is left alone.
    values:
      - {what: median from DDR, was: {cori-haswell: 45.35 MB/s, cori-knl: 31.47 MB/s},
         of: &sync-ddr file-io write io_mode=sync ranks=1 memory=ddr, at: &dd block_size=1MiB}
      - {what: mean from DDR, take: mean, was: {cori-haswell: 45.21 MB/s, cori-knl: 31.23 MB/s},
         of: *sync-ddr, at: *dd}
      - {what: standard deviation from DDR, take: deviation, of: *sync-ddr, at: *dd,
         was: {cori-haswell: 0.55 MB/s, cori-knl: 0.46 MB/s}}
      - {what: median from HBM, was: {cori-knl: 31.13 MB/s}, at: *dd,
         of: &sync-hbm file-io write io_mode=sync ranks=1 memory=hbm}
      - {what: mean from HBM, take: mean, was: {cori-knl: 30.20 MB/s}, of: *sync-hbm, at: *dd}
      - {what: standard deviation from HBM, take: deviation, was: {cori-knl: 0.22 MB/s},
         of: *sync-hbm, at: *dd}

  - numbers: [Table III]
    title: Direct writes of one core
    found: Without the page cache, KNL came within a tenth of Haswell.
    needs: *hbm
    remark: *equal
    values:
      - {what: median from DDR, was: {cori-haswell: 49.60 MB/s, cori-knl: 43.93 MB/s}, at: *dd,
         of: &direct-ddr file-io write io_mode=direct ranks=1 memory=ddr}
      - {what: mean from DDR, take: mean, was: {cori-haswell: 48.89 MB/s, cori-knl: 43.83 MB/s},
         of: *direct-ddr, at: *dd}
      - {what: standard deviation from DDR, take: deviation, of: *direct-ddr, at: *dd,
         was: {cori-haswell: 1.21 MB/s, cori-knl: 1.02 MB/s}}
      - {what: median from HBM, was: {cori-knl: 46.40 MB/s}, at: *dd,
         of: &direct-hbm file-io write io_mode=direct ranks=1 memory=hbm}
      - {what: mean from HBM, take: mean, was: {cori-knl: 46.78 MB/s}, of: *direct-hbm, at: *dd}
      - {what: standard deviation from HBM, take: deviation, was: {cori-knl: 1.15 MB/s},
         of: *direct-hbm, at: *dd}

  - numbers: [Figure 12, Figure 13]
    title: One kind of node over another, by the path to storage
    found: The fewer layers of software a write passed, the closer KNL came to Haswell.
    source: Section II-F
    needs: two kinds of processor in the machine, or a second machine
    command: nodegauge report --paper cori-io --machine MACHINE --against OTHER
    plots:
      - draw: [file-io write ranks=1 block_size=1MiB]
        x: [io_mode]
        reading: order
        compare: hardware
        relative: compare
    values:
      - {what: KNL over Haswell when buffered with turbo, was: {cori-knl: 29%},
         source: Section II-C}
      - {what: buffered at equal clocks, was: {cori-knl: 43%}, source: Section II-C}
      - {what: synchronous from DDR, was: {cori-knl: 69%}, source: Table II}
      - {what: synchronous from HBM, was: {cori-knl: 67%}, source: Table II}
      - {what: direct from DDR, was: {cori-knl: 90%}, source: Table III}
      - {what: direct from HBM, was: {cori-knl: 96%}, source: Table III}

  - numbers: [Figure 14, Figure 15]
    title: Reading a file for each process, on one node
    found: >-
      Direct reads overtook the others from 16 processes on Haswell and 32 on KNL, and peaked at 32
      and 48.
    source: Section III-A
    needs: &cores a node with two cores or more
    plots:
      - {draw: [file-io read nodes<2], x: [ranks], by: [io_mode], reading: peak}
    values:
      - {what: peak of direct reads, of: file-io read io_mode=direct nodes<2, take: peak,
         was: {cori-haswell: 3.42 GB/s, cori-knl: 2.78 GB/s}}
      - {what: share of Haswell's direct reads, was: {cori-knl: 81.2%}}
      - {what: share of its synchronous reads, was: {cori-knl: 70.3%}}
      - {what: share of its buffered reads, was: {cori-knl: 79.6%}}

  - numbers: [Figure 16, Figure 17]
    title: Writing a file for each process, on one node
    found: >-
      The page cache helped. KNL's direct writes kept growing up to all 68 cores, and passed
      Haswell's best.
    needs: *cores
    plots:
      - {draw: [file-io write nodes<2], x: [ranks], by: [io_mode], reading: peak}

  - numbers: [Figure 18]
    title: Ping-pong inside a node and between two
    found: Inside a node, bandwidth dropped sharply for large messages on both machines.
    needs: &two-nodes a job of two nodes or more
    plots:
      - draw: [pingpong bandwidth placement=intra-node|inter-node]
        x: [message_size]
        by: [placement]
        several: [placement]
        reading: peak

  - numbers: [Table IV]
    title: Latency of an empty message
    found: KNL took two and a half to three times as long as Haswell.
    needs: *two-nodes
    values:
      - {what: between two nodes, was: {cooley: 1.97 µs, theta: 4.92 µs}, at: program=imb,
         of: pingpong latency ranks=2 placement=inter-node message_size=0}
      - {what: inside a node, was: {cooley: 0.23 µs, theta: 0.63 µs}, at: program=imb,
         of: pingpong latency ranks=2 placement=intra-node message_size=0}

  - numbers: [Figure 19, Figure 20]
    title: Collective writes by buffer size and aggregators
    found: Larger buffers were faster, and so were more aggregators, up to a point.
    source: Section III-C
    needs: an MPI that takes the hints cb_nodes and cb_buffer_size
    remark: Our aggregators are those of the whole job. The paper counts them on each of 32 nodes.
    plots:
      - draw: [mpi-io write io_mode=collective]
        x: [buffer_size]
        by: [aggregators]
        several: [aggregators]
        reading: peak
        claim: {key: buffer_size, best: 64MiB}
    values:
      - {what: best aggregators on each node, was: {cori-haswell: 4, cori-knl: 8}}

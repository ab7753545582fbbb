subject: MPI on Cori and Edison
citation: NERSC's study of MPI and UPC on Cori and Edison
machines: {cori-knl: Cori, edison: Edison}
command: sbatch --nodes=8 --exclusive --wrap 'nodegauge-collect run --suite cori-mpi'
unmeasured: [Table I]
figures:
  - numbers: [Figure 1]
    title: Bandwidth of one pair of ranks
    found: >-
      At 1 MiB Edison was about 1.3 times as fast as Cori in all three tests. One of Cori's cores
      never filled the link.
    source: Section IV-A
    needs: &two-nodes a job of two nodes or more
    plots:
      - draw:
          - "ping-pong: pingpong bandwidth placement=inter-node"
          - "one way: unidirectional bandwidth placement=inter-node"
          - "both ways: bidirectional bandwidth placement=inter-node"
        x: [message_size]
        reading: peak
    values:
      - {what: latency of small messages, was: {cori-knl: 3.1 µs, edison: 1.2 µs},
         of: pingpong latency placement=inter-node ranks=2 message_size<9}
      - {what: peak of ping-pong, take: peak, was: {edison: 9.8 GB/s},
         of: pingpong bandwidth placement=inter-node}
      - {what: peak one way, take: peak, was: {edison: 9.9 GB/s},
         of: unidirectional bandwidth placement=inter-node}
      - {what: peak both ways, take: peak, was: {edison: 15.6 GB/s},
         of: bidirectional bandwidth placement=inter-node}

  - numbers: [Figure 2]
    title: Bandwidth of many pairs between two nodes
    found: >-
      Cori needed two to four times Edison's ranks for the same bandwidth, and fell short of the
      link's with fewer than 16 on a node.
    source: Section IV-A
    needs: *two-nodes
    remark: Half of the bandwidth is half of the same curve's peak.
    plots:
      - draw: [multi-pair bandwidth placement=inter-node]
        x: [message_size]
        by: [ranks_per_node]
        reading: peak
    values:
      - {what: message size for half of the bandwidth with one pair, take: half-size,
         x: message_size, was: {cori-knl: 16 to 32 KiB, edison: 8 KiB},
         of: multi-pair bandwidth placement=inter-node ranks_per_node=1}
      - {what: the same with a pair for every core, take: half-size, x: message_size,
         was: {cori-knl: 128 B, edison: 256 B}, of: multi-pair bandwidth placement=inter-node}
      - {what: pairs for half of the link's bandwidth at 4 KiB, was: {cori-knl: 8, edison: 4}}

  - numbers: [Figure 3]
    title: Messages to six peers, with and without huge pages
    found: Above 8 KiB the adapter's TLB thrashed, and pages of 2 MiB cured that.
    needs: &huge-pages a job of two nodes or more, with huge pages
    plots:
      - draw: [message-rate message_rate placement=inter-node]
        x: [message_size]
        by: [ranks_per_node, page_size]
        compare: page_size
        claim: {key: page_size, best: 2MiB}

  - numbers: [Figure 4]
    title: Bandwidth of one-sided puts
    found: Cori needed two threads to fill the link, and Edison one. Gets were a tenth slower.
    source: Section IV-B
    needs: *two-nodes
    remark: &rma The paper used UPC. Our kernels use MPI's one-sided operations.
    plots:
      - draw: [rma-put bandwidth placement=inter-node direction!=*]
        x: [message_size]
        by: [ranks_per_node]
        reading: peak
    values:
      - {what: latency of a small put, was: {cori-knl: 2.17 µs, edison: 1.10 µs}, at: variant=upc,
         of: rma-put latency placement=inter-node ranks=2 direction!=* message_size=1|8}
      - {what: latency of a small get, was: {cori-knl: 2.46 µs, edison: 1.43 µs}, at: variant=upc,
         of: rma-get latency placement=inter-node ranks=2 message_size=1|8}
      - {what: peak of all pairs, take: peak, was: {cori-knl: 9.9 GB/s, edison: 9.9 GB/s},
         of: rma-put bandwidth placement=inter-node direction!=*}
      - {what: peak of one pair, take: peak, was: {cori-knl: 7.9 GB/s, edison: 9.9 GB/s},
         of: rma-put bandwidth placement=inter-node direction!=* ranks=2}
      - {what: message size for half of the bandwidth with one pair, take: half-size,
         x: message_size, was: {cori-knl: 32 KiB, edison: 16 KiB},
         of: rma-put bandwidth placement=inter-node direction!=* ranks=2}

  - numbers: [Figure 5]
    title: Random gets of 64 bytes from a table on all nodes
    found: Latencies on Cori were two to three times Edison's, and huge pages lowered them.
    needs: *huge-pages
    remark: *rma
    plots:
      - &table
        draw: [hash-table latency operation=lookup message_size=64]
        x: [nodes]
        by: [page_size]
        compare: page_size
        claim: {key: page_size, best: 2MiB}

  - numbers: [Figure 6]
    title: Building the table, by a remote fetch-and-add and a put
    found: Larger messages and more cores made the threads contend for bandwidth.
    needs: *huge-pages
    remark: *rma
    plots:
      - <<: *table
        draw: [hash-table bandwidth operation=construct]
        by: [message_size, page_size]

  - numbers: [Figure 7]
    title: Traversing the table, by a get and a remote compare-and-swap
    found: The latency hardly depended on the number of nodes.
    needs: *huge-pages
    remark: *rma
    plots:
      - {<<: *table, draw: [hash-table latency operation=traverse message_size=64]}

  - numbers: [Figure 8]
    title: MILC by threads on each rank
    found: MPI alone was best on both machines, and Cori lost more than Edison with few ranks.
    source: Section V-A
    needs: runs of MILC on the same cores, split in several ways
    command: >-
      for t in 1 2 4 8; do OMP_NUM_THREADS=$t nodegauge-collect wrap --
      srun --ntasks-per-node=$((64 / t)) --cpus-per-task=$t su3_rhmd_hisq input; done
    plots:
      - &splits
        draw: [milc cg_time|time]
        x: [threads]
        by: [ranks*threads]
        reading: split
        claim: {key: threads, best: 1}
    stand_in:
      - {<<: *splits, draw: [halo-cg solve_time scaling=strong]}
    values:
      - {what: gain from huge pages on 16 nodes, was: {cori-knl: 10%}}
      - {what: the same on 432 nodes with 64 ranks each, was: {cori-knl: 44%}}
      - {what: the same with 8 ranks each, was: {cori-knl: 8%}}

  - numbers: [Figure 9]
    title: Strong scaling of MILC
    found: Both machines scaled alike, and came closer as communication took over.
    source: Section V-A
    needs: runs of MILC on one lattice, at two sizes of job or more
    command: >-
      for n in 1 2 4 8; do nodegauge-collect wrap --
      srun --nodes=$n --ntasks-per-node=64 su3_rhmd_hisq input; done
    plots:
      - {draw: [milc cg_time|time], x: [nodes, ranks], by: [threads], along: [ranks_per_node],
         reading: strong}
    stand_in:
      - {draw: [halo-cg solve_time scaling=strong], x: [nodes], by: [threads],
         along: [ranks_per_node], reading: strong}
    values:
      - {what: speed over Edison's on 256 nodes, was: {cori-knl: 1.30×}}
      - {what: the same on 512 nodes, was: {cori-knl: 1.25×}}
      - {what: the same on 1024 nodes, was: {cori-knl: 1.26×}}

  - numbers: [Figure 10]
    title: BerkeleyGW by threads on each rank
    found: Fewer ranks than cores were best, and the more nodes, the fewer.
    needs: runs of BerkeleyGW's epsilon on the same cores, split in several ways
    command: >-
      for t in 1 2 4 8; do OMP_NUM_THREADS=$t nodegauge-collect wrap --
      srun --ntasks-per-node=$((64 / t)) --cpus-per-task=$t epsilon.cplx.x; done
    plots:
      - {draw: [berkeleygw* time], x: [threads], by: [ranks*threads], reading: split}

  - numbers: [Figure 11]
    title: Strong scaling of BerkeleyGW
    found: Cori's lead over Edison was large on few nodes, and shrank without vanishing.
    needs: runs of BerkeleyGW's epsilon on one input, at two sizes of job or more
    command: >-
      for n in 1 2 4 8; do nodegauge-collect wrap --
      srun --nodes=$n --ntasks-per-node=64 epsilon.cplx.x; done
    plots:
      - {draw: [berkeleygw* time], x: [nodes, ranks], reading: strong}

  - numbers: [Figure 12]
    title: GTC-P by threads on each rank
    found: On 64 of Cori's nodes, four to eight ranks on each were best.
    source: Section V-C
    needs: runs of GTC-P on the same cores, split in several ways
    command: >-
      for t in 1 2 4 8; do OMP_NUM_THREADS=$t nodegauge-collect wrap --
      srun --ntasks-per-node=$((64 / t)) --cpus-per-task=$t bench_gtc ARGUMENTS; done
    plots:
      - {draw: [gtcp time], x: [threads], by: [ranks*threads], reading: split}
    values:
      - {what: gain from 4 KiB pages over 2 MiB, was: {cori-knl: about 5%, edison: about 5%}}

  - numbers: [Figure 13]
    title: Strong scaling of GTC-P
    found: Edison led on few nodes, and the two were about level on 512.
    source: Section V-C
    needs: runs of GTC-P on one problem, at two sizes of job or more
    command: >-
      for n in 8 16 32; do nodegauge-collect wrap --
      srun --nodes=$n --ntasks-per-node=64 bench_gtc ARGUMENTS; done
    plots:
      - {draw: [gtcp time], x: [nodes, ranks], reading: strong}
    values:
      - {what: lead over Cori on few nodes, was: {edison: about 75%}}
      - {what: gain from 2 MiB pages, was: {cori-knl: about 15%, edison: about 15%}}

  - numbers: [Figure 14]
    title: Strong scaling of Meraculous
    found: >-
      Traversing the graph scaled almost ideally. Building the table scaled far worse on Cori than
      on Edison, and huge pages helped both steps.
    needs: runs of HipMer on one data set, at two sizes of job or more
    command: nodegauge import hipmer-*.log
    plots:
      - {draw: [meraculous time], x: [nodes, ranks], by: [page_size], reading: strong}

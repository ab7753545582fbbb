#!/bin/sh
# Measures each node of a job before the real work, so that `nodegauge explain` can later say
# whether a slow node held the job back:
#   sbatch --nodes=64 slurm-job.sh ./application ARGUMENT...
# It takes NODEGAUGE_SERVER and NODEGAUGE_TOKEN from the environment. Results that cannot be sent
# wait in the spool for `nodegauge-collect upload`.
#SBATCH --exclusive

# The collector needs all of a node's CPUs, whatever --cpus-per-task the application has.
env -u SLURM_CPUS_PER_TASK -u SRUN_CPUS_PER_TASK -u SLURM_TRES_PER_TASK -u SLURM_CPUS_PER_GPU \
    srun --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 --whole --cpu-bind=none \
    nodegauge-collect run --suite quick --spool "$HOME/.local/state/nodegauge/spool" ||
    echo "nodegauge: the nodes were not all measured" >&2

exec srun "$@"

#!/bin/sh
# The passive check, for both of these lines in slurm.conf:
#   Epilog=/etc/nodegauge/slurm-check.sh
#   HealthCheckProgram=/etc/nodegauge/slurm-check.sh    (retests drained nodes)
# HealthCheckNodeState=CYCLE spreads the idle nodes' questions to the controller over the interval.
# /etc/nodegauge/check.env sets NODEGAUGE_SERVER and MACHINE. Run `nodegauge-collect build` first,
# so that no job waits for a compiler.
export PATH=/usr/local/bin:/usr/bin:/bin
# shellcheck source=/dev/null
[ -r /etc/nodegauge/check.env ] && . /etc/nodegauge/check.env || exit 0

# Never measure beside a user's job. An epilog must not ask the controller, so look for the
# processes that shepherd other jobs' steps.
ps -eo args= | grep '^slurmstepd: \[' | grep -qv "\[${SLURM_JOB_ID:-none}\." && exit 0
# During an epilog no job can start here. During a health check one can, unless the node is drained.
if [ -z "$SLURM_JOB_ID" ]; then
    timeout 5 sinfo --noheader --nodes="${SLURMD_NODENAME:-$(hostname -s)}" --format=%T |
        grep -q ^drained || exit 0
fi

timeout 45 nodegauge-collect check --machine "$MACHINE" --server "$NODEGAUGE_SERVER" \
    --token-file /etc/nodegauge/upload-token --state-dir /var/lib/nodegauge-check \
    --interval "${INTERVAL:-3600}" 2>&1 | logger -t nodegauge

# Slurm drains a node whose epilog fails. That is left to a campaign, which confirms a fault first,
# keeps to its share of the machine, and resumes the node afterwards.
exit 0

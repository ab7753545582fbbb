#!/bin/sh
# Runs a perftest program on two ranks: the first serves, and the second connects and reports.
if [ "${PMIX_RANK:-${PMI_RANK:-${SLURM_PROCID:-$OMPI_COMM_WORLD_RANK}}}" = 0 ]; then
    exec "$@" >/dev/null
fi
sleep 3 # the client does not wait for its server
exec "$@" "${NODEGAUGE_HOSTS%%,*}"

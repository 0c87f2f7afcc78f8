#!/bin/sh
# `launch_locally.sh RANKS COMMAND...` runs a job with MPICH on shared memory and loopback alone.
# After 40 seconds it ends the job, with status 124.
set -eu

ranks=$1
shift
export UCX_TLS=self,sm
exec timeout -k 5 40 "$(command -v mpiexec.mpich || echo mpiexec)" \
  -launcher fork -hosts 127.0.0.1 -iface lo -n "$ranks" "$@"

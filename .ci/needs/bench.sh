# shellcheck shell=sh
# The peers of the benchmarks, for itests/bench.
debian gcc libc6-dev fio
conda_forge openmpi openmpi=5 ucx
conda_forge valkey valkey-server

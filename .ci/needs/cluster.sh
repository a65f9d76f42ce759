# shellcheck shell=sh
# Namespaces, the launchers and PMIx's header, for itests/cluster.
debian iproute2 slurmctld slurmd slurm-client libpmix-dev gcc libc6-dev
conda_forge openmpi openmpi=5

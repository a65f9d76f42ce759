# shellcheck shell=sh
# Namespaces with a firewall and a capture, the launchers and PMIx's header, for itests/cluster.
debian iproute2 nftables tcpdump slurmctld slurmd slurm-client libpmix-dev gcc libc6-dev
conda_forge openmpi openmpi=5
conda_forge pmix6 libpmix=6.1

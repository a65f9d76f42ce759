# shellcheck shell=sh
# The Soft-RoCE guest, and the header that the verbs binding is checked against.
debian qemu-system-x86 busybox-static iproute2 ibverbs-providers libibverbs-dev gcc libc6-dev
itests/verbs/soft-roce --prepare

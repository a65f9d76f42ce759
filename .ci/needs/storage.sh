# shellcheck shell=sh
# The storage tests compile a test double, mount file systems of their own, and run beside fio and on the real libcufile.
debian gcc libc6-dev mount fio
conda_forge cufile libcufile=1.17

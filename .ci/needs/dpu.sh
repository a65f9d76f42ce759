# shellcheck shell=sh
# The DPU tests compile a test double of libdpu.
debian gcc libc6-dev

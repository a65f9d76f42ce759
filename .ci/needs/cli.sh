# shellcheck shell=sh
# promtool, which checks the page of counters.
debian_unpacked prometheus
# For the network that info --check is tested on.
debian gcc libc6-dev

# shellcheck shell=sh
# promtool, which checks the page of counters.
debian_unpacked prometheus

# shellcheck shell=sh
# itests/install clones the sources.
debian git

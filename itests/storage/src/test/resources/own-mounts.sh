#!/bin/sh
# own-mounts.sh with-modules|plain COMMAND...: for a new mount namespace. Gives the command two file systems below its
# working directory: ./memory, and ./small, which holds 256 KiB.
set -eu
mkdir memory small
mount -t tmpfs none memory
mount -t tmpfs -o size=256k none small

# libcufile needs /proc/modules. Nothing can be added to /proc, so it is covered by a folder of links to its entries,
# and to the process ids that the command is about to get.
if [ "$1" = with-modules ] && [ ! -e /proc/modules ]; then
  real=$PWD/memory/real-proc
  links=$PWD/memory/proc
  mkdir "$real" "$links"
  mount --rbind /proc "$real"
  ids=$(cat /proc/sys/kernel/pid_max)
  { ls /proc && seq $$ $(($$ + 10000)) && seq 1 $(($$ + 10300 > ids ? 10300 : 1)); } |
    sort -u | awk -v real="$real" '{ print real "/" $0 }' | xargs -d '\n' ln -s -t "$links"
  : >"$links/modules"
  mount --bind "$links" /proc
fi
shift
exec "$@"

#!/usr/bin/env bash
# Runs a test where it can start a domain controller: with a network, mounts and processes of its own, and with
# Samba's files in memory. All of it ends with the test.
set -euo pipefail
# chroot is there, and sudo may keep the PATH of an ordinary user. The test inherits this.
export PATH=$PATH:/usr/sbin:/sbin

if (($$ != 1)); then
  exec setpriv --pdeathsig KILL unshare --net --mount --pid --uts --ipc --fork --kill-child --mount-proc "$0" "$@"
fi

CAPW_SAMBA=$(cd "$(dirname "$0")/../../.tools/samba" && pwd)
export CAPW_SAMBA
mount --rbind /dev "$CAPW_SAMBA/dev"
mount -t proc proc "$CAPW_SAMBA/proc"
for folder in run tmp var; do
  mount -t tmpfs tmpfs "$CAPW_SAMBA/$folder"
done
mkdir -p "$CAPW_SAMBA"/var/{tmp,{lib,log,cache}/samba}
chroot "$CAPW_SAMBA" /usr/bin/ip link set lo up

# This shell stays, to reap what the test leaves.
"$@" &
wait $!

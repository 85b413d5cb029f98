#!/usr/bin/env bash
# Runs a command as a machine of its own, in private network, mount and process namespaces that end with it.
set -euo pipefail

if [[ $$ != 1 ]]; then
  status=0
  unshare --net --mount --pid --fork --mount-proc --kill-child bash "$0" "$@" || status=$?
  # Containers that end with the namespace leave their cgroups. Only an empty one can be removed.
  find /sys/fs/cgroup/*/k8s.io -depth -type d -delete 2> /dev/null || true
  exit $status
fi

for folder in /run /var/lib /var/log; do mount -t tmpfs tmpfs $folder; done

# The kubelet sets these for the whole machine, unless it reads its own values. Plain files stand in for them.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  file=$(mktemp -p /run)
  echo "${setting#*=}" > "$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done
mount --make-rshared /

export KUEUE_E2E_NODE_ADDRESS=10.200.0.1
ip link set lo up
ip link add node type bridge
ip link set node address 02:00:00:00:00:01  # Or it would change as Pods come and go.
ip address add $KUEUE_E2E_NODE_ADDRESS/24 dev node
ip link set node up
ip route add default via $KUEUE_E2E_NODE_ADDRESS dev node

# Not exec: process 1 has to reap the containers' shims.
"$@"
exit

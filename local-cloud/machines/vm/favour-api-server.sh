#!/bin/sh
# The pods of the API server and of etcd go before other pods, and while the API server starts, before the services too.
# The kubelet makes a pod's control group anew at each restart, under the id that ends the name of its log folder.
groups=/sys/fs/cgroup
# Of processor time. A start takes about a minute of it.
start_microseconds=70000000

while sleep 5; do
  services=150
  for logs in /var/log/pods/kube-system_kube-apiserver-* /var/log/pods/kube-system_etcd-*; do
    pod=$groups/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod${logs##*_}.slice
    [ -d "$pod" ] || continue
    echo 1000 >"$pod/cpu.weight"
    case $logs in *_etcd-*) continue ;; esac
    services=25
    for container in "$pod"/*.scope; do
      read -r _ used <"$container/cpu.stat" && [ "$used" -gt $start_microseconds ] && services=150
    done
  done
  echo $services >$groups/system.slice/cpu.weight
done 2>/dev/null

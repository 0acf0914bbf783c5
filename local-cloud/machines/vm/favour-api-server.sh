#!/bin/sh
# Gives the pods of the API server and of etcd the processors before any other. The kubelet makes their control groups
# anew at each restart, and names each after the id that also ends the name of the pod's log folder.
pods=/sys/fs/cgroup/kubepods.slice/kubepods-burstable.slice
while sleep 5; do
  for logs in /var/log/pods/kube-system_kube-apiserver-* /var/log/pods/kube-system_etcd-*; do
    weight=$pods/kubepods-burstable-pod${logs##*_}.slice/cpu.weight
    [ ! -e "$weight" ] || echo 1000 >"$weight"
  done
done

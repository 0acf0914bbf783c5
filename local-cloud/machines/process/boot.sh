#!/bin/sh
# The first process of a machine's namespaces. It joins the VPC's bridge, builds a root folder and runs the machine in
# it. When this shell ends, the kernel ends every other process of the machine.
# Arguments: ROOT VOLUMES VPC_PID LINK ADDRESS MAC NODE PROGRAM [PATH_TO_SHOW...]
set -eu
root=$1 volumes=$2 vpc=$3 link=$4 address=$5 mac=$6 node=$7 program=$8
shift 8

ip link set dev lo up
ip link add name eth0 address "$mac" type veth peer name "$link"
ip link set dev "$link" netns "/proc/$vpc/ns/net"
nsenter "--net=/proc/$vpc/ns/net" ip link set dev "$link" master vpc up
ip address add "$address/32" dev eth0
ip link set dev eth0 up
ip route add default dev eth0

place() {
  if [ -d "$1" ]; then
    mkdir -p "$root$1"
  elif [ ! -e "$root$1" ]; then
    mkdir -p "$root${1%/*}"
    touch "$root$1"
  fi
  mount --rbind "$1" "$root$1"
}

# Read-only, so that a spec's files cannot land on the computer that runs the local cloud.
show() {
  place "$1"
  mount -o remount,bind,ro "$root$1"
}

for folder in /usr /bin /sbin /lib /lib64; do
  if [ -L "$folder" ]; then
    ln -s "$(readlink "$folder")" "$root$folder"
  elif [ -d "$folder" ]; then
    show "$folder"
  fi
done
mount -t tmpfs local "$root/usr/local"
for path in "$@"; do show "$path"; done
for device in null zero random urandom; do place "/dev/$device"; done
mount -t proc proc "$root/proc"
mount --bind "$volumes" "$root/run/local/volumes"

# Not exec: the shell stays, to reap orphans.
chroot "$root" "$node" "$program"
exit

#!/bin/sh
# Holds the namespaces of one VPC, with a bridge that leads nowhere else, until its input is closed.
set -eu
ip link add name vpc type bridge
ip link set dev vpc up
echo ready
read -r _ || true

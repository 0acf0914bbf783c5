#!/bin/sh
# Builds a guest's disk, kernel and initrd in the current folder. It runs in namespaces of its own, so that no mount
# outlives it.
# Arguments: SUITE DEBIAN_MIRROR NODE_PREFIX GUEST_ADDRESS
set -eu
suite=$1 mirror=$2 node=$3 address=$4

# No iptables, container runtime or Kubernetes: the agent has to bring them.
packages=ca-certificates,cloud-init,curl,dbus,e2fsprogs,initramfs-tools,iproute2,kmod,linux-image-cloud-amd64
packages=$packages,qemu-guest-agent,systemd,systemd-resolved,systemd-sysv,udev,zstd
# cloud-init needs it by a virtual name, which debootstrap does not resolve.
packages=$packages,python3-cffi-backend
debootstrap --variant=minbase "--include=$packages" "$suite" root "$mirror"

put() {
  mkdir -p "root${1%/*}"
  cat >"root$1"
}

put /etc/fstab <<END
LABEL=root / ext4 defaults 0 0
END
put /etc/hosts <<END
127.0.0.1 localhost
END
# cloud-init looks at its NoCloud disk, and asks no network who the machine is.
put /etc/cloud/cloud.cfg.d/90-local.cfg <<END
datasource_list: [NoCloud]
network: {config: disabled}
users: []
ssh_genkeytypes: []
locale: false
apt: {preserve_sources_list: true}
END
put /etc/systemd/system.conf.d/local.conf <<END
[Manager]
DefaultEnvironment=AWS_EC2_METADATA_DISABLED=true
END
put /etc/systemd/network/10-host.network <<END
[Match]
Name=eth1
[Network]
Address=$address/24
LinkLocalAddressing=no
IPv6AcceptRA=no
END
systemctl --root=root enable systemd-networkd.service
systemctl --root=root mask apt-daily.timer apt-daily-upgrade.timer getty.target serial-getty@.service

# The mirror's Node.js is conda-forge's, which looks for its libraries beside itself. The maker's build has them inside.
mkdir -p root/opt/slipway/node/lib
cp -a "$node"/lib/*.so* root/opt/slipway/node/lib

cp root/boot/vmlinuz-* kernel
cp root/boot/initrd.img-* initrd
: >root/etc/machine-id
rm -rf root/var/cache/apt/archives/*.deb root/var/lib/apt/lists/* root/etc/hostname
mkfs.ext4 -q -L root -E lazy_itable_init=0,lazy_journal_init=0 -d root disk 12G
rm -rf --one-file-system root

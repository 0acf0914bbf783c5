#!/bin/bash
# Starts Slipway's agent. Holds no secret.
set -euo pipefail
umask 022
mkdir -p /etc/slipway /opt/slipway /usr/local/bin

cat >/etc/slipway/seed.json <<'SEED'
@SEED@
SEED

cat >/etc/slipway/environment <<'ENVIRONMENT'
@ENVIRONMENT@
ENVIRONMENT

cat >/opt/slipway/fetch <<'FETCH'
@FETCH@
FETCH

cat >/usr/local/bin/slipway-agent <<'LAUNCHER'
#!/bin/sh
set -a
. /etc/slipway/environment
exec /opt/slipway/node/bin/node /opt/slipway/agent.js "$@"
LAUNCHER

cat >/etc/systemd/system/slipway-boot.service <<'UNIT'
[Unit]
Description=Slipway: make this machine a node
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
Type=exec
TimeoutStartSec=infinity
ExecStartPre=/opt/slipway/fetch
ExecStart=/usr/local/bin/slipway-agent boot
# A machine that cannot reach the bucket can still be read through its console.
StandardOutput=journal+console
KillMode=process
Restart=on-failure
RestartSec=15

[Install]
WantedBy=multi-user.target
UNIT

if grep '^[a-z]*_proxy=' /etc/slipway/environment >/etc/slipway/proxy; then
  for unit in containerd kubelet amazon-ssm-agent snap.amazon-ssm-agent.amazon-ssm-agent; do
    mkdir -p "/etc/systemd/system/$unit.service.d"
    printf '[Service]\nEnvironmentFile=/etc/slipway/proxy\n' >"/etc/systemd/system/$unit.service.d/slipway-proxy.conf"
  done
fi

chmod 755 /opt/slipway/fetch /usr/local/bin/slipway-agent
systemctl daemon-reload
systemctl enable --now --no-block slipway-boot.service

// All that differs between Amazon Linux 2023, Ubuntu and Debian. Programs come from their makers' own builds.
import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../../failure';
import { log } from '../base/context';
import { NotReady } from '../base/errors';
import type { Files } from '../base/files';
import type { System } from './system';

const INSTALL_SECONDS = 180;
const TRIES = 4;
const PAUSE_MS = 1_000;
/** No further try starts after this. */
const RETRYING_MS = 60_000;
const DNF = '/usr/bin/dnf';
const UPSTREAM_RESOLVERS = '/run/systemd/resolve/resolv.conf';

/** Under systemd-resolved, `/etc/resolv.conf` may name a loopback address, which would send CoreDNS to itself. */
export function resolvConf(files: Files): string | undefined {
  return files.exists(UPSTREAM_RESOLVERS) ? UPSTREAM_RESOLVERS : undefined;
}

async function installPackage({ files, run }: System): Promise<void> {
  const options = { timeoutSeconds: INSTALL_SECONDS, env: { DEBIAN_FRONTEND: 'noninteractive' } };
  if (files.exists(DNF)) {
    await run('dnf', ['install', '--assumeyes', '--setopt=install_weak_deps=False', 'iptables-nft'], options);
    return;
  }
  await run('apt-get', ['update'], options);
  await run(
    'apt-get',
    ['install', '--yes', '--no-install-recommends', '-o', 'DPkg::Lock::Timeout=120', 'iptables'],
    options,
  );
}

/** Only pods' host ports then suffer. Amazon Linux's repository is in S3, within reach of any machine that got this far. */
async function canDoWithout({ files, run }: System): Promise<boolean> {
  if (files.exists(DNF)) return false;
  return run('modprobe', ['ip_tables']).then(
    () => true,
    () => false,
  );
}

/**
 * Without it the kubelet leaves no sign that nftables is in use, and kube-proxy falls back on the legacy tables, which
 * Amazon Linux's kernel 6.18 lacks (replicatedhq/kURL#5963). Ubuntu's images have it already.
 */
export async function installIptables(system: System): Promise<void> {
  if (system.files.exists('/usr/sbin/iptables')) return;
  if (!system.files.exists(DNF)) await system.wayOut?.opened();
  const deadline = Date.now() + RETRYING_MS;
  for (let tries = 1; ; tries++) {
    try {
      return await installPackage(system);
    } catch (cause) {
      if (tries < TRIES && Date.now() < deadline) await delay(tries * PAUSE_MS);
      else if (await canDoWithout(system)) return log(`Going on without iptables: ${messageOf(cause)}`);
      else throw new NotReady(`Could not install iptables, which Services need: ${messageOf(cause)}`, { cause });
    }
  }
}

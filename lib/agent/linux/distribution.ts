// All that differs between Amazon Linux 2023, Ubuntu and Debian. Programs come from their makers' own builds.
import type { Files } from '../base/files';
import type { System } from './system';

const INSTALL_SECONDS = 180;
const UPSTREAM_RESOLVERS = '/run/systemd/resolve/resolv.conf';

/** Under systemd-resolved, `/etc/resolv.conf` may name a loopback address, which would send CoreDNS to itself. */
export function resolvConf(files: Files): string | undefined {
  return files.exists(UPSTREAM_RESOLVERS) ? UPSTREAM_RESOLVERS : undefined;
}

/** Ubuntu's images have it already. */
export async function installIptables({ files, run }: System): Promise<void> {
  if (files.exists('/usr/sbin/iptables')) return;
  const options = { timeoutSeconds: INSTALL_SECONDS, env: { DEBIAN_FRONTEND: 'noninteractive' } };
  if (files.exists('/usr/bin/dnf')) {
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

import { delimiter } from 'node:path';
import { canFetchDebianPackages } from '../../tools/debian';
import { findProgram } from '../../tools/programs';
import { SYSTEM_PATH } from '../process/support';

export const QEMU = 'qemu-system-x86_64';
/** kubeadm 1.34 writes flags that only etcd 3.6 takes, and Debian has 3.5. */
export const VM_KUBERNETES_VERSION = '1.33.4';
export const MAX_GUESTS = 2;
export const GUEST_PATH = [process.env.PATH, SYSTEM_PATH].join(delimiter);

/** The link between a guest and this computer, in a range that is kept for tests, so that no VPC has it. */
export const hostLink = {
  network: '198.18.0.0/24',
  guest: '198.18.0.15',
  aws: '198.18.0.4',
  mirror: '198.18.0.5',
  /** For a spec's `network.proxy`: its port leads to the same port on this computer's loopback. */
  proxy: '198.18.0.6',
} as const;

/** For a spec's `network.mirror`. */
export const GUEST_MIRROR_URL = `http://${hostLink.mirror}`;

/** Debian's busybox, for pods to try in guests. Its arguments are busybox's. */
export const TEST_IMAGE = 'registry.k8s.io/slipway-test:local';

const PACKAGES = {
  [QEMU]: 'qemu-system-x86',
  debootstrap: 'debootstrap',
  'mkfs.ext4': 'e2fsprogs',
  setpriv: 'util-linux',
  socat: 'socat',
};

export function whyNoGuests(): string | undefined {
  if (process.platform !== 'linux' || process.arch !== 'x64') return 'they need Linux on x86-64';
  if (!canFetchDebianPackages()) return 'they need apt-get and debian-archive-keyring';
  const missing = Object.entries(PACKAGES).filter(([program]) => !findProgram(program, GUEST_PATH));
  return missing.length > 0 ? `they need \`apt-get install ${missing.map(([, name]) => name).join(' ')}\`` : undefined;
}

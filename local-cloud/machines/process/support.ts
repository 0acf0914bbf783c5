import { delimiter } from 'node:path';
import { messageOf } from '../../../lib/failure';
import { runProgram } from '../../tools/programs';

/** `ip` and `chroot` are often outside an ordinary user's PATH. */
export const SYSTEM_PATH = ['/usr/sbin', '/usr/bin', '/sbin', '/bin'].join(delimiter);

export const MACHINE_NAMESPACES = ['--net', '--mount', '--uts', '--pid', '--fork', '--kill-child'];

const PROBE = [
  'ip link add name vpc type bridge',
  'ip link add name one type veth peer name other',
  'mount -t proc proc /proc',
  'mount --rbind /usr /usr',
  'mount -o remount,bind,ro /usr',
  'nsenter --version',
  'curl --version',
  'chroot / true',
].join(' && ');

/** Tries what a process machine needs of this computer, and gives the reason if it cannot have that. */
export async function whyNoProcessMachines(): Promise<string | undefined> {
  if (process.platform !== 'linux') return 'they need Linux';
  try {
    const args = ['--user', '--map-root-user', ...MACHINE_NAMESPACES, 'sh', '-c', PROBE];
    await runProgram('unshare', args, { env: { PATH: SYSTEM_PATH }, timeout: 30_000 });
    return undefined;
  } catch (error) {
    const cause = messageOf(error).replace(/\s+/g, ' ');
    return `they need util-linux, iproute2, curl and the right to make user namespaces (${cause})`;
  }
}

import { mkdir, readdir } from 'node:fs/promises';
import { Failure } from '../../failure';
import { NotReady } from '../base/errors';
import { ProgramError } from '../base/program';
import type { System } from './system';

const FORMAT_SECONDS = 900;
/** blkid's status when it recognises nothing. */
const NOTHING_FOUND = 2;

/** Device numbers follow the order of discovery. The serial is the volume's id without its hyphen. */
export async function deviceBySerial({ files }: System, volumeId: string): Promise<string | undefined> {
  for (const name of await readdir(files.path('/sys/block'))) {
    for (const file of ['device/serial', 'serial']) {
      const serial = await files.text(`/sys/block/${name}/${file}`).catch(() => '');
      if (serial.trim() === volumeId.replace('-', '')) return `/dev/${name}`;
    }
  }
  return undefined;
}

/** Xen machines use the name that a volume was attached under, and Amazon Linux links it on the others. */
export function deviceByName({ files }: System, attachedAs: string): string | undefined {
  return [attachedAs.replace('/sd', '/xvd'), attachedAs].find((device) => files.exists(device));
}

export async function isMounted({ files }: System, path: string): Promise<boolean> {
  return (await files.text('/proc/self/mounts')).split('\n').some((line) => line.split(' ')[1] === path);
}

/** What is on the device, as blkid names it. A new encrypted volume reads as noise, so zeros prove nothing. */
async function contentOf({ run }: System, device: string): Promise<string | undefined> {
  // blkid gives a device that it cannot read the same status as a blank one.
  await run('dd', [`if=${device}`, 'of=/dev/null', 'bs=4096', 'count=64']);
  try {
    const found = await run('blkid', ['-p', '-o', 'export', device]);
    return /^TYPE=(.+)$/m.exec(found)?.[1] ?? 'a partition table';
  } catch (error) {
    if (error instanceof ProgramError && error.exitCode === NOTHING_FOUND && !error.stderr.trim()) return undefined;
    throw error;
  }
}

/** Nothing goes into fstab: each boot finds its volumes afresh. */
export async function mountDevice(system: System, device: string | undefined, path: string): Promise<void> {
  if (!device) throw new NotReady(`The volume for ${path} has no device yet`);
  const content = await contentOf(system, device);
  if (content === undefined) {
    await system.run('mkfs.ext4', ['-q', '-m', '0', '-E', 'nodiscard', device], { timeoutSeconds: FORMAT_SECONDS });
  } else if (content !== 'ext4') {
    const message = `${device}, the volume for ${path}, holds ${content}, which Slipway did not put there.`;
    throw new Failure(
      'ForeignVolume',
      message,
      'Nothing on it was changed. Delete it if it is not needed, and run `slipway apply`.',
    );
  }
  await mkdir(system.files.path(path), { recursive: true });
  await system.run('mount', ['-t', 'ext4', '-o', 'noatime', device, path]);
  // The volume may have been enlarged. If this fails, it works at its old size.
  if (content) await system.run('resize2fs', [device]).catch(() => undefined);
}

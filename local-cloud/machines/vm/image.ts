// What every guest starts from: Debian with cloud-init, as a cloud image has it.
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { sha256 } from '../../../lib/sha256';
import { ensureNode, type Progress } from '../../tools';
import { cached } from '../../tools/cache';
import { debianMirror } from '../../tools/debian';
import { runProgram } from '../../tools/programs';
import script from './image.sh';
import { GUEST_PATH, hostLink } from './support';

export const SUITE = 'trixie';

export interface GuestImage {
  kernel: string;
  initrd: string;
  disk: string;
}

export async function ensureGuestImage(progress?: Progress): Promise<GuestImage> {
  const folder = await cached(`vm/image-${sha256(script).slice(0, 8)}`, async (cwd) => {
    if (process.getuid?.() !== 0) throw new Error('their image is built with debootstrap, which needs root');
    const args = [SUITE, await debianMirror(), await ensureNode(progress), hostLink.guest];
    progress?.("Building the guests' image from Debian 13, once");
    await mkdir(cwd);
    const namespaces = ['--mount', '--pid', '--fork', '--kill-child', '--mount-proc'];
    await runProgram('unshare', [...namespaces, 'sh', '-c', script, 'build', ...args], {
      cwd,
      env: { ...process.env, PATH: GUEST_PATH },
    });
  });
  return { kernel: join(folder, 'kernel'), initrd: join(folder, 'initrd'), disk: join(folder, 'disk') };
}

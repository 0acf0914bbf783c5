import { Failure, messageOf } from '../lib/failure';
import { whyNoProcessMachines } from './machines/process/support';
import { ensureGuestDownloads } from './machines/vm/downloads';
import { ensureGuestImage } from './machines/vm/image';
import { whyNoGuests } from './machines/vm/support';
import type { MachineMode } from './options';
import { ensureEtcd, ensureHelm, ensureKubernetes, NEWEST_KUBERNETES_VERSION, type Progress } from './tools';

async function obstacle(progress: Progress): Promise<string | undefined> {
  const reason = await whyNoProcessMachines();
  if (reason) return reason;
  try {
    await Promise.all([
      ensureEtcd(progress),
      ensureKubernetes(NEWEST_KUBERNETES_VERSION, progress).then(() => ensureHelm(progress)),
    ]);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

async function prepareGuests(progress: Progress): Promise<void> {
  const build = (): Promise<unknown> => Promise.all([ensureGuestImage(progress), ensureGuestDownloads(progress)]);
  const reason = whyNoGuests() ?? (await build().then(() => undefined, messageOf));
  if (reason)
    throw new Failure('MachinesUnavailable', `Guests cannot run here: ${reason}`, 'Use `--machines process`.');
}

/** Installs what the machines run. Where process machines cannot, only the default gives way to modelled ones. */
export async function chooseMachines(asked: MachineMode | undefined, progress: Progress): Promise<MachineMode> {
  if (asked === 'vm') await prepareGuests(progress);
  if (asked === 'modelled' || asked === 'vm') return asked;
  const reason = await obstacle(progress);
  if (!reason) return 'process';
  if (asked) {
    throw new Failure(
      'MachinesUnavailable',
      `Process machines cannot run here: ${reason}`,
      'Use `--machines modelled`.',
    );
  }
  progress(
    `Machines are modelled, with no Kubernetes behind them, because process machines cannot run here: ${reason}`,
  );
  return 'modelled';
}

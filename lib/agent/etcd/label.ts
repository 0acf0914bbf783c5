// Whose data an etcd volume holds.
import { Failure } from '../../failure';
import { NotReady } from '../base/errors';
import type { EtcdMachine, VolumeLabel } from './machine';

/** Afterwards the volume holds this generation's data, or none. */
export async function claimVolume(machine: EtcdMachine, generation: number): Promise<void> {
  const { cluster, group } = machine.config;
  const label = await machine.readLabel();
  if (label?.clusterId === cluster.id && label.generation === generation) return;
  if ((await machine.holdsData()) && (label?.clusterId !== cluster.id || label.generation > generation)) {
    const owner = label ? `generation ${label.generation} of ${label.clusterId}` : 'an unknown cluster';
    throw new Failure(
      'ForeignVolume',
      `The etcd volume of ${group} holds the data of ${owner}, not of generation ${generation} of ${cluster.id}.`,
      'Nothing on it was changed. Delete the volume if it is not needed, and run `slipway apply`.',
    );
  }
  await machine.setDataAside();
  await machine.writeLabel({ formatVersion: 1, clusterId: cluster.id, generation });
}

export async function amendLabel(
  machine: EtcdMachine,
  change: Pick<VolumeLabel, 'voted' | 'founding' | 'attempt'>,
): Promise<void> {
  const label = await machine.readLabel();
  if (!label) throw new NotReady('the etcd volume has no label');
  await machine.writeLabel({ ...label, ...change });
}

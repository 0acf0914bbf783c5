// What a cluster's machines would fetch from the makers. Pure.
import { type Architecture, nodeArchive } from '../../protocol/artifacts';
import { imagesOf, kubernetesSet, nodeSet, programsOf, stagedKeys } from '../../protocol/staged';
import { versionOfGroup } from '../../resources/compute/placement';
import type { Blueprint } from '../../resources/shared/resource';
import { type MachineGroup, machineGroups } from '../../spec/groups';
import { imageOf } from './images';
import { type Content, programOf } from './makers';

export interface Wanted {
  set: string;
  key: string;
  fetch(signal: AbortSignal): Promise<Content>;
}

/** It comes from a machine's report, and goes into addresses and keys. */
const ETCD_TAG = /^v?(\d+\.\d+\.\d+)(-\d+)?$/;

function wantedBy({ spec, resolved }: Blueprint, { role, pool }: MachineGroup, etcdTag = ''): Wanted[] {
  const kubernetesVersion = versionOfGroup(resolved, pool);
  const arch: Architecture = resolved.images[pool]?.architecture === 'arm64' ? 'arm64' : 'amd64';
  const set = kubernetesSet(kubernetesVersion, arch);
  const etcdVersion = role === 'worker' ? undefined : ETCD_TAG.exec(etcdTag)?.[1];
  const programs = programsOf({ role, cluster: { kubernetesVersion, ecrPull: spec.iam.ecrPull } }, arch, etcdVersion);
  return [
    { set: nodeSet(arch), key: stagedKeys.node(arch), fetch: (signal) => programOf(nodeArchive(arch), signal) },
    ...programs.map(
      (program): Wanted => ({
        set,
        key: stagedKeys.program(set, program.url),
        fetch: (signal) => programOf(program, signal),
      }),
    ),
    ...imagesOf(role, kubernetesVersion, etcdVersion && etcdTag).map(
      (image): Wanted => ({ set, key: stagedKeys.image(set, image), fetch: (signal) => imageOf(image, arch, signal) }),
    ),
  ];
}

/** Without `etcdTag`, all but etcd. */
export function wantedFiles(cluster: Blueprint, etcdTag?: string): Wanted[] {
  const all = machineGroups(cluster.spec).flatMap((group) => wantedBy(cluster, group, etcdTag));
  return [...new Map(all.map((file) => [file.key, file])).values()];
}

// The volumes that have yet to be detached from a node.
import { ifFound, type KubeApi } from '../kubernetes/api';
import type { KubeNode } from '../kubernetes/objects';
import type { Pod } from './pods';

export interface Attachment {
  metadata: { name: string };
  spec: { nodeName: string; source: { persistentVolumeName?: string } };
}

interface PersistentVolume {
  metadata: { name: string };
  spec: { csi?: { driver: string; volumeHandle: string } };
}

export const listAttachments = (api: KubeApi): Promise<Attachment[]> =>
  api.list('/apis/storage.k8s.io/v1/volumeattachments');

function claimPaths({ metadata, spec }: Pod): string[] {
  return (spec.volumes ?? [])
    .flatMap(({ name, ephemeral, persistentVolumeClaim }) =>
      ephemeral ? `${metadata.name}-${name}` : (persistentVolumeClaim?.claimName ?? []),
    )
    .map((claim) => `/api/v1/namespaces/${metadata.namespace}/persistentvolumeclaims/${claim}`);
}

/** By both of their names: the persistent volume's, and the one in a node's status. */
async function volumesOf(api: KubeApi, pods: Pod[]): Promise<string[]> {
  const names = pods.flatMap(claimPaths).map(async (path) => {
    const name = (await ifFound(api.get<{ spec: { volumeName?: string } }>(path)))?.spec.volumeName;
    if (!name) return [];
    const csi = (await ifFound(api.get<PersistentVolume>(`/api/v1/persistentvolumes/${name}`)))?.spec.csi;
    return csi ? [name, `kubernetes.io/csi/${csi.driver}^${csi.volumeHandle}`] : [name];
  });
  return (await Promise.all(names)).flat();
}

/** Names them. The volumes of the pods that stay are never detached, and so are left out. */
export async function volumesToDetach(
  api: KubeApi,
  node: KubeNode,
  attachments: Attachment[],
  staying: Pod[],
): Promise<string[]> {
  const attached = attachments
    .filter(({ spec }) => spec.nodeName === node.metadata.name)
    .map(({ metadata, spec }) => spec.source.persistentVolumeName ?? metadata.name);
  // A volume that has an attachment is in the status too. One that no CSI driver attached is only there.
  const inStatus = (node.status.volumesAttached ?? []).map(({ name }) => name);
  if (attached.length === 0 && inStatus.length === 0) return [];
  const inUse = await volumesOf(api, staying);
  const unused = (names: string[]): string[] => names.filter((name) => !inUse.includes(name));
  return unused(attached).length > 0 ? unused(attached) : unused(inStatus);
}

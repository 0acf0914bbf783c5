// What outlives a machine or a cluster.
import type { Verbs } from '../../protocol/commands';
import type { AgentContext } from '../base/context';
import { deleteNodes, instanceIdOf, listNodes, listObjects, REQUEST_TIMEOUT } from './objects';

const EBS_DRIVER = 'ebs.csi.aws.com';

interface PersistentVolume {
  spec: {
    persistentVolumeReclaimPolicy?: string;
    csi?: { driver: string; volumeHandle: string };
    awsElasticBlockStore?: { volumeID: string };
  };
}

export async function removeNodes(
  agent: AgentContext,
  { instanceIds, withPods }: Verbs['remove-nodes']['args'],
): Promise<{ removed: string[] }> {
  const gone = (await listNodes(agent)).filter((node) =>
    instanceIds.includes(instanceIdOf(node) ?? node.metadata.name),
  );
  // Kubernetes would do so a minute after the nodes have gone. Until then, Services would still lead to these pods.
  for (const { metadata } of withPods ? gone : []) {
    const pods = ['pods', '--all-namespaces', `--field-selector=spec.nodeName=${metadata.name}`];
    await agent.kubectl(['delete', ...pods, '--force', '--grace-period=0', '--wait=false', REQUEST_TIMEOUT]);
  }
  return { removed: await deleteNodes(agent, gone) };
}

type Reclaim = Required<Verbs['retained-volumes']['result']>;

export function byReclaimPolicy(volumes: PersistentVolume[]): Reclaim {
  const idsWith = (matches: (policy?: string) => boolean): string[] => {
    const ids = volumes.flatMap(({ spec }) => {
      const handle = spec.csi?.driver === EBS_DRIVER ? spec.csi.volumeHandle : spec.awsElasticBlockStore?.volumeID;
      return (matches(spec.persistentVolumeReclaimPolicy) && handle?.match(/vol-[0-9a-z]+$/)?.[0]) || [];
    });
    return [...new Set(ids)];
  };
  // Several persistent volumes can name one EBS volume.
  const wanted = new Set(idsWith((policy) => policy !== 'Delete'));
  return {
    volumeIds: idsWith((policy) => policy === 'Retain'),
    deletableIds: idsWith((policy) => policy === 'Delete').filter((id) => !wanted.has(id)),
  };
}

export async function retainedVolumes(agent: AgentContext): Promise<Reclaim> {
  return byReclaimPolicy(await listObjects<PersistentVolume>(agent, '/api/v1/persistentvolumes'));
}

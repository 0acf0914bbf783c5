// A model of the EBS driver: a volume that is made for a serving cluster has a persistent volume in its etcd.

import type { Verbs } from '../../../lib/protocol/commands';
import { RESOURCE_TAG } from '../../../lib/spec/values/terms';
import { requestedTags } from '../../endpoint/call';
import { succeeded, xmlResult } from '../../endpoint/reply';
import type { Rule } from '../../endpoint/rule';
import { text } from '../../endpoint/xml';
import type { ModelledCluster } from './cluster';
import { servingCluster, type World } from './world';

const OWNER_TAG = /^kubernetes\.io\/cluster\/(.+)$/;

/** The driver gives each volume a name of its own in this tag. */
const NAME_TAG = 'CSIVolumeName';

export function claimRule(world: World): Rule {
  const names = new Set<string>();
  return {
    service: 'ec2',
    actions: ['CreateVolume'],
    async handle(call, next) {
      const reply = await next(call);
      const tags = requestedTags(call.params);
      if (!succeeded(reply) || RESOURCE_TAG in tags) return reply;
      const name = tags[NAME_TAG];
      // Someone's copy of a volume, with its tags. Kubernetes does not know it.
      if (name ? names.has(name) : call.params.SnapshotId) return reply;
      if (name) names.add(name);
      for (const [key, value] of Object.entries(tags)) {
        const clusterId = value === 'owned' && OWNER_TAG.exec(key)?.[1];
        const cluster = clusterId && servingCluster(world, clusterId);
        if (!cluster) continue;
        const volumeId = text(xmlResult(reply), 'volumeId');
        cluster.contents.volumeIds.push(volumeId);
        cluster.contents.revision++;
        world.claimed.add(volumeId);
      }
      return reply;
    },
  };
}

/** The policy is Delete unless a machine fault says Retain. A volume that the fault alone names counts in any history. */
export function persistentVolumes(world: World, { contents }: ModelledCluster): Verbs['retained-volumes']['result'] {
  const marked = world.faults.all('retained-volumes').flatMap(({ volumeIds }) => volumeIds);
  return {
    volumeIds: marked.filter((id) => contents.volumeIds.includes(id) || !world.claimed.has(id)),
    deletableIds: contents.volumeIds.filter((id) => !marked.includes(id)),
  };
}

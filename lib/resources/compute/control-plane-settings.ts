import { agentCan } from '../../protocol/agent-features';
import { keys } from '../../protocol/layout';
import type { ControlPlaneSettings } from '../../protocol/machine-config';
import { memberGroups } from '../../spec/groups';
import { seconds } from '../../spec/values/durations';
import { canonicalJson } from '../identity/documents';
import { removeObjects, type SeenObjects } from '../identity/objects';
import { listBucket, onObjects } from '../identity/permissions';
import { changes } from '../shared/differences';
import { schemesOf } from '../shared/endpoints';
import { done, pending, type Resource, ref } from '../shared/resource';
import { memberNeeds, memberOf, placed } from './placement';
import { type WithRefs, withValues } from './with-refs';

const KEY = 'control-plane-settings';
const LABEL = "control plane's settings";

interface SeenSettings extends SeenObjects {
  text: string;
}

/** `startedGeneration` follows from what has happened and not from the spec, so it is never a difference. */
type Compared = Exclude<keyof ControlPlaneSettings, 'startedGeneration'>;

const DIFFERENCES: Record<Compared, string> = {
  formatVersion: 'they cannot be read',
  members: 'the list of members differs',
  internalLoadBalancer: 'the internal load balancer differs',
  keyArn: "the stack's key differs",
  generation: 'they are from before or after a restore',
  restoreFrom: 'the backup to restore differs',
  stoppedForRestore: 'a restore has stopped the API servers',
  backup: 'the backup settings differ',
};

function parsed(text: string): Partial<ControlPlaneSettings> {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}

export const controlPlaneSettings: Resource<WithRefs<ControlPlaneSettings>, SeenSettings> = {
  kind: KEY,

  desired(cluster) {
    const { spec, stack, generation, restoreFrom } = cluster;
    const members = placed(cluster, memberGroups(spec));
    const internal = schemesOf(spec).includes('internal');
    const { enabled, every, keep, drillEvery, copyTo } = spec.backup;
    return [
      {
        key: KEY,
        label: LABEL,
        needs: members.flatMap(memberNeeds),
        needsId: internal ? ['load-balancer/internal'] : [],
        props: {
          formatVersion: 1,
          members: members.map((member) => memberOf(cluster, member)),
          internalLoadBalancer: internal ? ref('load-balancer/internal', 'dnsName') : undefined,
          keyArn: stack.keyArn,
          generation,
          restoreFrom,
          backup: enabled
            ? {
                everySeconds: seconds(every),
                keepSeconds: seconds(keep),
                drillEverySeconds: seconds(drillEvery),
                copyTo,
                continuous: spec.backup.continuous && agentCan(cluster, 'stream') ? true : undefined,
              }
            : undefined,
        },
      },
    ];
  },

  async observe({ bucket, cluster }) {
    const id = keys.settings(cluster.id);
    const object = await bucket.read(id);
    return object ? [{ key: KEY, id, label: LABEL, objects: [id], text: object.body.toString() }] : [];
  },

  diff(context, { props }, seen) {
    const stored = parsed(seen.text);
    const fields = Object.keys(DIFFERENCES) as Compared[];
    return changes(
      ...fields.map((field) => {
        const wanted = withValues<unknown>(context, props[field]);
        const unknown = wanted === undefined && props[field] !== undefined;
        return (unknown || canonicalJson(wanted) !== canonicalJson(stored[field])) && DIFFERENCES[field];
      }),
    );
  },

  async ensure(context, { props }) {
    const settings = withValues<ControlPlaneSettings>(context, props);
    if (!settings) return pending("the internal load balancer's name", 1);
    const id = keys.settings(context.cluster.id);
    const startedGeneration = context.lifecycle.kubernetes?.startedGeneration;
    await context.bucket.write(id, canonicalJson({ ...settings, startedGeneration }));
    if (!context.state[KEY]?.id) await context.save(KEY, { id });
    return done;
  },

  remove: removeObjects,
  removeAfter: ['instance-group'],

  permissions: (stack) => ({
    observe: [listBucket(stack), onObjects(stack, 'GetObject', keys.settings('*'))],
    ensure: [onObjects(stack, 'PutObject', 'clusters/*')],
    remove: [onObjects(stack, 'DeleteObject', 'clusters/*')],
  }),
};

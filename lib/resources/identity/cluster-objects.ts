import { clusterPrefix, uploadsPrefix } from '../../protocol/layout';
import { seconds } from '../../spec/values/durations';
import { namedUploads } from '../../store/bucket/uploads';
import { isPurging } from '../shared/removal';
import { done, type Resource } from '../shared/resource';
import { removeObjects, type SeenObjects } from './objects';
import { listBucket, onObjects } from './permissions';

const KEY = 'cluster-objects';
const LABEL = "cluster's folder in the bucket";

/** All that the workflows, the machines and the CLI put in the bucket for a cluster, but what outlives the cluster. */
export const clusterObjects: Resource<{ prefix: string }, SeenObjects> = {
  kind: KEY,

  // Desired, though a folder needs no making, so that only a delete removes it.
  desired: ({ id }) => [{ key: KEY, label: LABEL, needs: [], props: { prefix: clusterPrefix(id) } }],

  async observe(context) {
    const { bucket, cluster } = context;
    if (!cluster.id || !cluster.name) throw new Error('Refusing to select objects without a cluster id and name.');
    const listed = [
      ...(await bucket.list(clusterPrefix(cluster.id))),
      ...(await bucket.list(uploadsPrefix(cluster.name))),
    ];
    // A deleted cluster's spec is of use only with the files that it names.
    const keepsSpec = !isPurging(context) && seconds(cluster.spec.backup.keepAfterDelete) > 0;
    const kept = keepsSpec ? namedUploads(cluster) : [];
    const objects = listed.map(({ key }) => key).filter((key) => !kept.includes(key));
    return objects.length ? [{ key: KEY, id: clusterPrefix(cluster.id), label: LABEL, objects }] : [];
  },

  diff: () => [],

  async ensure(context, { props }) {
    if (!context.state[KEY]?.id) await context.save(KEY, { id: props.prefix });
    return done;
  },

  remove: removeObjects,
  // Nothing writes here once the machines have gone.
  removeAfter: ['instance-group', 'pki', 'issuer', 'agent-bundle', 'machine-config', 'control-plane-settings'],

  permissions: (stack) => ({
    observe: [listBucket(stack)],
    ensure: [],
    remove: [onObjects(stack, 'DeleteObject', 'clusters/*', 'uploads/*')],
  }),
};

import { type Grant, type Guarded, grantsOf } from '../access/grants';
import type { Addon } from '../protocol/commands';
import { namespaceObjects, ownAddon } from './objects';

const RBAC = 'rbac.authorization.k8s.io';

function binding({ role, namespace, groups }: Grant): object {
  return {
    apiVersion: `${RBAC}/v1`,
    kind: namespace ? 'RoleBinding' : 'ClusterRoleBinding',
    metadata: { name: `slipway:access:${role}`, namespace },
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: role === 'admin' && !namespace ? 'cluster-admin' : role },
    subjects: groups.map((name) => ({ apiGroup: RBAC, kind: 'Group', name })),
  };
}

/** Kubernetes' own `view` leaves out what is in no namespace, even nodes. */
const CLUSTER_VIEW = {
  apiVersion: `${RBAC}/v1`,
  kind: 'ClusterRole',
  metadata: { name: 'slipway:view-cluster', labels: { [`${RBAC}/aggregate-to-view`]: 'true' } },
  rules: [
    { apiGroups: [''], resources: ['nodes', 'persistentvolumes'], verbs: ['get', 'list', 'watch'] },
    { apiGroups: ['storage.k8s.io'], resources: ['storageclasses'], verbs: ['get', 'list', 'watch'] },
  ],
};

export function accessAddon(cluster: Guarded): Addon {
  const grants = grantsOf(cluster);
  const namespaces = namespaceObjects(grants.flatMap(({ namespace }) => namespace ?? []));
  return ownAddon('access', [...namespaces, CLUSTER_VIEW, ...grants.map(binding)]);
}

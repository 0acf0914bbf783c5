// The audit policy of a cluster whose spec asks for an audit log and gives no policy. The first rule that matches counts.
import type { SettingValues } from '../../protocol/component-settings';
import { toYaml } from './objects';

const READS = ['get', 'list', 'watch'];
const CONTROL_PLANE = ['system:apiserver', 'system:kube-controller-manager', 'system:kube-scheduler'];

const RULES = [
  { level: 'None', nonResourceURLs: ['/healthz*', '/livez*', '/readyz*', '/version'] },
  // Who touched a credential is always recorded, and the credential never is.
  { level: 'Metadata', resources: [{ group: '', resources: ['secrets', 'serviceaccounts/token'] }] },
  { level: 'None', resources: ['', 'events.k8s.io'].map((group) => ({ group, resources: ['events'] })) },
  {
    level: 'None',
    userGroups: ['system:nodes', 'system:serviceaccounts'],
    resources: [{ group: 'coordination.k8s.io' }],
  },
  { level: 'None', users: CONTROL_PLANE, resources: [{ group: 'coordination.k8s.io' }] },
  { level: 'None', users: CONTROL_PLANE, verbs: READS },
  { level: 'None', userGroups: ['system:nodes'], verbs: READS },
  { level: 'None', verbs: READS, resources: [{ group: 'certificates.k8s.io' }] },
  // Of a change of rights, also what it was.
  {
    level: 'Request',
    verbs: ['create', 'update', 'patch', 'delete', 'deletecollection'],
    resources: [{ group: 'rbac.authorization.k8s.io' }, { group: 'admissionregistration.k8s.io' }],
  },
  { level: 'Metadata' },
];

/** Nothing if the cluster keeps no audit log. */
export function auditPolicyOf({ auditPolicy, auditLogs }: SettingValues): string | undefined {
  if (auditPolicy !== undefined || !auditLogs) return auditPolicy;
  const head = {
    apiVersion: 'audit.k8s.io/v1',
    kind: 'Policy',
    omitStages: ['RequestReceived'],
    omitManagedFields: true,
  };
  return toYaml({ ...head, rules: RULES });
}

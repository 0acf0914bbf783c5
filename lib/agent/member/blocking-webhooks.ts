// Admission webhooks that run in pods are away when a cluster starts. One that guards what a start needs would block it for good.
import type { Verbs } from '../../protocol/commands';
import type { AgentContext } from '../base/context';
import { ifFound, KubeApi } from '../kubernetes/api';

const SYSTEM = 'kube-system';
/** A kubelet or a controller gives up on a request that takes much longer. */
const LONGEST_WAIT_SECONDS = 15;

type Labelled = { metadata: { labels?: Record<string, string> } };

interface Selector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

interface Webhook {
  name: string;
  clientConfig: { service?: { namespace: string } };
  failurePolicy?: string;
  timeoutSeconds?: number;
  namespaceSelector?: Selector;
  objectSelector?: Selector;
  rules?: { apiGroups?: string[]; resources?: string[]; operations?: string[]; scope?: string }[];
}

interface Needed {
  group: string;
  resource: string;
  namespace?: string;
}

/** What has to be written before the webhook's own pods can run again. */
function neededBy({ clientConfig }: Webhook): Needed[] {
  const withPods = new Set([SYSTEM, 'calico-system', 'tigera-operator', clientConfig.service?.namespace ?? SYSTEM]);
  return [
    { group: '', resource: 'nodes' },
    { group: 'certificates.k8s.io', resource: 'certificatesigningrequests' },
    { group: '', resource: 'secrets', namespace: SYSTEM },
    ...[SYSTEM, 'kube-node-lease'].map((namespace) => ({
      group: 'coordination.k8s.io',
      resource: 'leases',
      namespace,
    })),
    ...[...withPods].map((namespace) => ({ group: '', resource: 'pods', namespace })),
  ];
}

function matches({ matchLabels = {}, matchExpressions = [] }: Selector = {}, { metadata }: Labelled): boolean {
  const labels = new Map(Object.entries(metadata.labels ?? {}));
  const meets = ({ key, operator, values }: (typeof matchExpressions)[number]): boolean => {
    const isIn = labels.has(key) && (!operator.endsWith('In') || Boolean(values?.includes(labels.get(key) ?? '')));
    return isIn === (operator === 'In' || operator === 'Exists');
  };
  return (
    Object.entries(matchLabels).every(([key, value]) => labels.get(key) === value) && matchExpressions.every(meets)
  );
}

function hasRuleFor({ rules = [] }: Webhook, { group, resource, namespace }: Needed): boolean {
  return rules.some(
    ({ apiGroups = [], resources = [], operations = [], scope }) =>
      scope !== (namespace ? 'Cluster' : 'Namespaced') &&
      apiGroups.some((each) => each === '*' || each === group) &&
      resources.some((each) => /^\*(\/\*)?$/.test(each) || each.replace(/\/(\*|status|binding)$/, '') === resource) &&
      operations.some((each) => ['*', 'CREATE', 'UPDATE'].includes(each)),
  );
}

async function guardedBy(api: KubeApi, webhook: Webhook): Promise<string[]> {
  const guarded: string[] = [];
  for (const { resource, namespace } of neededBy(webhook).filter((each) => hasRuleFor(webhook, each))) {
    const within = namespace ? `/api/v1/namespaces/${namespace}` : '/api/v1';
    const place = namespace && (await ifFound(api.get<Labelled>(within)));
    if (namespace && !(place && matches(webhook.namespaceSelector, place))) continue;
    // Those that a start makes have the labels of those that exist now, or none.
    const objects =
      resource === 'nodes' || resource === 'pods' ? await api.list<Labelled>(`${within}/${resource}`) : [];
    if ((objects.length > 0 ? objects : [{ metadata: {} }]).some((each) => matches(webhook.objectSelector, each)))
      guarded.push(namespace ? `${resource} in ${namespace}` : resource);
  }
  return guarded;
}

export function blockingWebhooks(agent: AgentContext): Promise<Verbs['blocking-webhooks']['result']> {
  return KubeApi.useOrWait(agent, async (api) => {
    const webhooks: string[] = [];
    for (const kind of ['mutatingwebhookconfigurations', 'validatingwebhookconfigurations']) {
      const path = `/apis/admissionregistration.k8s.io/v1/${kind}`;
      for (const { metadata, webhooks: all = [] } of await api.list<{
        metadata: { name: string };
        webhooks?: Webhook[];
      }>(path)) {
        for (const webhook of all.filter(({ clientConfig }) => clientConfig.service)) {
          const { name, failurePolicy, timeoutSeconds = 0 } = webhook;
          const how =
            failurePolicy === 'Ignore'
              ? timeoutSeconds > LONGEST_WAIT_SECONDS && `waits ${timeoutSeconds} s`
              : 'fails closed';
          const guarded = how ? await guardedBy(api, webhook) : [];
          if (guarded.length > 0) webhooks.push(`${name} of ${metadata.name} ${how} on ${guarded.join(', ')}`);
        }
      }
    }
    return { webhooks };
  });
}

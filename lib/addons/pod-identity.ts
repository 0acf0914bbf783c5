import { Failure, Missing } from '../failure';
import type { Addon } from '../protocol/commands';
import { keys } from '../protocol/layout';
import { ROLE_ANNOTATION, WEBHOOK_ADDRESS, WEBHOOK_NAME, WEBHOOK_PORT } from '../protocol/pod-identity';
import { serviceAccountRoleKey } from '../resources/identity/service-account-role';
import type { ReadContext } from '../resources/shared/resource';
import { ADDON_ACCOUNTS, entriesWithRoles, isSameAccount } from '../spec/catalogue';
import { namespaceObjects, ownAddon } from './objects';

const RESUME = 'Run `slipway apply` again.';
const KEPT_FROM_HELM = { 'helm.sh/resource-policy': 'keep' };

function serviceAccount(namespace: string, name: string, annotations?: Record<string, string>): object {
  return { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name, annotations } };
}

/** The spec's, and those in kube-system that the catalogue's add-ons run as. The entries with a role make their own. */
export function serviceAccountsAddon({ cluster, state }: ReadContext, builtIn: string[]): Addon {
  const ofCharts = entriesWithRoles(cluster.spec).map((entry) => ADDON_ACCOUNTS[entry]);
  const accounts = cluster.spec.iam.serviceAccounts.filter((each) => !ofCharts.some((one) => isSameAccount(each, one)));
  const annotated = accounts.map((account) => {
    const { namespace, name } = account;
    const arn = account.roleArn ?? state[serviceAccountRoleKey(account)]?.arn;
    // It may still be in the release of a catalogue entry that the user's own chart is replacing.
    const kept = Object.values(ADDON_ACCOUNTS).some((each) => isSameAccount(account, each)) && KEPT_FROM_HELM;
    if (typeof arn === 'string') return serviceAccount(namespace, name, { [ROLE_ANNOTATION]: arn, ...kept });
    throw new Failure('RoleMissing', `The service account ${namespace}/${name} has no role yet.`, RESUME);
  });
  const plain = builtIn
    .filter((name) => !accounts.some((account) => account.namespace === 'kube-system' && account.name === name))
    .map((name) => serviceAccount('kube-system', name));
  const namespaces = namespaceObjects(accounts.map(({ namespace }) => namespace));
  return ownAddon('service-accounts', [...namespaces, ...annotated, ...plain]);
}

export function webhookRegistration(caCertificate: string, port: number = WEBHOOK_PORT): Addon {
  const webhook = {
    name: 'pod-identity.slipway.io',
    clientConfig: {
      url: `https://${WEBHOOK_ADDRESS}:${port}/mutate`,
      caBundle: Buffer.from(caCertificate).toString('base64'),
    },
    rules: [{ operations: ['CREATE'], apiGroups: [''], apiVersions: ['v1'], resources: ['pods'] }],
    // It sees every pod, so its failure must not keep them all from starting.
    failurePolicy: 'Ignore',
    timeoutSeconds: 10,
    // Containers that later webhooks add get the role too.
    reinvocationPolicy: 'IfNeeded',
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
  };
  return ownAddon('pod-identity', [
    {
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'MutatingWebhookConfiguration',
      metadata: { name: WEBHOOK_NAME },
      webhooks: [webhook],
    },
  ]);
}

export async function webhookAddon({ cluster, bucket }: ReadContext): Promise<Addon> {
  const ca = await bucket.read(keys.caCertificate(cluster.id));
  if (ca) return webhookRegistration(ca.body.toString());
  throw new Missing('PkiMissing', "The cluster's CA certificate is not in the bucket.", RESUME);
}

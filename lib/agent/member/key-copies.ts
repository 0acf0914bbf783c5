// What a cluster keeps of its keys in its own objects. A rotation outdates those, and a restore brings old ones back.
import { keyId } from '../../pki/issuer';
import { type KeysInForce, keysInForce } from '../../pki/keys-in-force';
import type { Verbs } from '../../protocol/commands';
import { WEBHOOK_NAME } from '../../protocol/pod-identity';
import type { AgentContext } from '../base/context';
import { readPki, readSettings } from '../base/stored';
import { ApiError, ifFound, KubeApi } from '../kubernetes/api';
import { ENDPOINT_URL } from '../kubernetes/endpoint';
import { keyFiles } from '../kubernetes/key-files';
import { toYaml } from '../kubernetes/objects';
import { dropJoinTokens, ensureJoinToken } from './join-token';
import { guardRenewals } from './renewals';

interface TokenSecret {
  metadata: { name: string; namespace: string };
  data?: { token?: string };
}

const base64 = (text: string): string => Buffer.from(text).toString('base64');
const nameOf = ({ metadata }: TokenSecret): string => `${metadata.namespace}/${metadata.name}`;

function keyIdOf(token: string): string | undefined {
  const header = Buffer.from(Buffer.from(token, 'base64').toString().split('.')[0] ?? '', 'base64url').toString();
  return /"kid":"([^"]+)"/.exec(header)?.[1];
}

/** The Secrets with a long-lived token that none of these keys has signed. */
async function tokensOutside(api: KubeApi, publicKeys: string[]): Promise<TokenSecret[]> {
  const ids: (string | undefined)[] = publicKeys.map(keyId);
  const fieldSelector = 'type=kubernetes.io/service-account-token';
  const secrets = await api.list<TokenSecret>('/api/v1/secrets', { fieldSelector });
  return secrets.filter(({ data }) => data?.token && !ids.includes(keyIdOf(data.token)));
}

/** The controller manager puts a new token in a Secret that has none. False if the cluster refuses the change. */
async function renewToken(api: KubeApi, { metadata: { namespace, name } }: TokenSecret): Promise<boolean> {
  try {
    await ifFound(api.merge(`/api/v1/namespaces/${namespace}/secrets/${name}`, { data: { token: null } }));
    return true;
  } catch (error) {
    if (error instanceof ApiError && [400, 403, 422].includes(error.status)) return false;
    throw error;
  }
}

async function publishCas({ files }: AgentContext, api: KubeApi, { ca, frontProxyCa }: KeysInForce): Promise<void> {
  // API servers add their CAs to this, and would take none out before it has expired.
  const clientCas = await files.text(keyFiles.clientAuthorities);
  const data = { 'client-ca-file': clientCas, 'requestheader-client-ca-file': frontProxyCa.trusted };
  await ifFound(api.merge('/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication', { data }));

  const cluster = { server: ENDPOINT_URL, 'certificate-authority-data': base64(ca.trusted) };
  const kubeconfig = toYaml({ apiVersion: 'v1', kind: 'Config', clusters: [{ name: '', cluster }] });
  await ifFound(api.merge('/api/v1/namespaces/kube-public/configmaps/cluster-info', { data: { kubeconfig } }));

  await trustWebhook(api, ca.trusted);
}

/** Admission webhooks have no say over this. */
export async function trustWebhook(api: KubeApi, cas: string): Promise<void> {
  const path = `/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/${WEBHOOK_NAME}`;
  const registered = await ifFound(api.get<{ webhooks: { clientConfig: { caBundle: string } }[] }>(path));
  for (const { clientConfig } of registered?.webhooks ?? []) clientConfig.caBundle = base64(cas);
  if (registered) await api.merge(path, { webhooks: registered.webhooks });
}

type Verb = Verbs['follow-keys'];

export async function followKeys(agent: AgentContext, { newJoinToken }: Verb['args'] = {}): Promise<Verb['result']> {
  const pki = await readPki(agent);
  const keys = keysInForce(pki);
  const result: Verb['result'] = { old: [], renewed: [], refused: [] };
  await KubeApi.useOrWait(agent, async (api) => {
    await guardRenewals(api, pki);
    await publishCas(agent, api, keys);
    for (const secret of await tokensOutside(api, keys.serviceAccount.publicKeys)) {
      result[(await renewToken(api, secret)) ? 'renewed' : 'refused'].push(nameOf(secret));
    }
    const next = pki.rotation?.next.serviceAccount;
    if (next) result.old = (await tokensOutside(api, [next.publicKey])).map(nameOf);
    // Every backup holds the join token too.
    if (newJoinToken) await dropJoinTokens(api);
  });
  if (newJoinToken) await ensureJoinToken(agent, await readSettings(agent));
  return result;
}

import { randomInt } from 'node:crypto';
import { keys } from '../../protocol/layout';
import type { ControlPlaneSettings } from '../../protocol/machine-config';
import type { JoinInfo } from '../../protocol/reports';
import type { AgentContext } from '../base/context';
import { ownSettings } from '../base/member-settings';
import { paths } from '../base/paths';
import { KubeApi } from '../kubernetes/api';
import { caCertHash, readJoinInfo } from '../kubernetes/join-info';
import { applyObject, FIELD_MANAGER, listObjects } from '../kubernetes/objects';

const HOUR_MS = 3_600_000;
const LIFE_MS = 24 * HOUR_MS;
/** A worker that has just read a token has at least this long to use it. */
const LEAST_LEFT_MS = 12 * HOUR_MS;
const SECRETS = '/api/v1/namespaces/kube-system/secrets';
const TOKEN_TYPE = 'bootstrap.kubernetes.io/token';
/** kubeadm has the controller manager approve this group's request for any node's certificate. */
const TRUSTED_GROUP = 'system:bootstrappers:kubeadm:default-node-token';
/** This one may only ask. */
const ASKING_GROUP = 'system:bootstrappers:slipway:unproven';
const RBAC = 'rbac.authorization.k8s.io';
const ALPHABET = 'abcdefghijklmnopqrstuvwxyz0123456789';

type Token = Pick<JoinInfo, 'token' | 'expiresAt' | 'needsProof'>;

function randomText(length: number): string {
  return Array.from({ length }, () => ALPHABET[randomInt(ALPHABET.length)]).join('');
}

/** Tokens of the trusted group may be left from an earlier agent, or have come back with a backup. */
async function demandProof(agent: AgentContext): Promise<void> {
  await KubeApi.use(agent, async (api) => {
    await dropJoinTokens(api, TRUSTED_GROUP);
    const binding = {
      apiVersion: `${RBAC}/v1`,
      kind: 'ClusterRoleBinding',
      metadata: { name: 'slipway:ask-for-certificates' },
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'system:node-bootstrapper' },
      subjects: [{ apiGroup: RBAC, kind: 'Group', name: ASKING_GROUP }],
    };
    await api.apply(
      `/apis/${RBAC}/v1/clusterrolebindings/${binding.metadata.name}`,
      JSON.stringify(binding),
      FIELD_MANAGER,
    );
  });
}

async function createToken(agent: AgentContext, now: Date, needsProof?: boolean): Promise<Token> {
  if (needsProof) await demandProof(agent);
  const [id, secret] = [randomText(6), randomText(16)];
  const expiresAt = new Date(now.getTime() + LIFE_MS).toISOString();
  await applyObject(agent, {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: `bootstrap-token-${id}`, namespace: 'kube-system' },
    type: TOKEN_TYPE,
    stringData: {
      'token-id': id,
      'token-secret': secret,
      expiration: expiresAt,
      'usage-bootstrap-authentication': 'true',
      'usage-bootstrap-signing': 'true',
      'auth-extra-groups': needsProof ? ASKING_GROUP : TRUSTED_GROUP,
    },
  });
  return { token: `${id}.${secret}`, expiresAt, needsProof };
}

async function isUsable(agent: AgentContext, { token, expiresAt }: Token, now: Date): Promise<boolean> {
  if (Date.parse(expiresAt) - now.getTime() < LEAST_LEFT_MS) return false;
  const named = `fieldSelector=metadata.name%3Dbootstrap-token-${token.split('.')[0]}`;
  return (await listObjects(agent, `${SECRETS}?${named}`)).length > 0;
}

/** Those that agents have made, of this group or of any. Others' bootstrap tokens are left. */
export async function dropJoinTokens(api: KubeApi, group?: string): Promise<void> {
  type Secret = { metadata: { name: string; managedFields?: { manager: string }[] }; data?: Record<string, string> };
  for (const { metadata, data } of await api.list<Secret>(SECRETS, { fieldSelector: `type=${TOKEN_TYPE}` })) {
    const isOfGroup = !group || atob(data?.['auth-extra-groups'] ?? '') === group;
    if (isOfGroup && metadata.managedFields?.some(({ manager }) => manager === FIELD_MANAGER))
      await api.delete(`${SECRETS}/${metadata.name}`);
  }
}

/** Keeps a working token and the members' addresses in the bucket. If two members race, both tokens work. */
export async function ensureJoinToken(
  agent: AgentContext,
  settings: ControlPlaneSettings,
  now: Date = new Date(),
): Promise<void> {
  const published = await readJoinInfo(agent);
  const { nodesProve } = (await ownSettings(agent)).values;
  const fits = published?.generation === settings.generation && (published.needsProof || !nodesProve);
  const stays = fits && (await isUsable(agent, published, now));
  const { token, expiresAt, needsProof } = stays
    ? published
    : await createToken(agent, now, nodesProve || published?.needsProof);
  const { members, internalLoadBalancer, generation } = settings;
  const info: JoinInfo = {
    formatVersion: 1,
    generation,
    token,
    expiresAt,
    caCertHash: caCertHash(await agent.files.text(paths.ca)),
    signsNodes: true,
    needsProof,
    endpoints: [...members.map(({ address }) => address), ...(internalLoadBalancer ? [internalLoadBalancer] : [])],
  };
  if (JSON.stringify(info) === JSON.stringify(published)) return;
  // Under the bucket's own encryption: workers may not use the key that guards the CAs.
  await agent.bucket.writeJson(keys.join(agent.config.cluster.id), info);
}

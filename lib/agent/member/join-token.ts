import { randomInt } from 'node:crypto';
import { keys } from '../../protocol/layout';
import type { ControlPlaneSettings } from '../../protocol/machine-config';
import type { JoinInfo } from '../../protocol/reports';
import type { AgentContext } from '../base/context';
import { paths } from '../base/paths';
import type { KubeApi } from '../kubernetes/api';
import { caCertHash, readJoinInfo } from '../kubernetes/join-info';
import { applyObject, FIELD_MANAGER, listObjects } from '../kubernetes/objects';

const HOUR_MS = 3_600_000;
const LIFE_MS = 24 * HOUR_MS;
/** A worker that has just read a token has at least this long to use it. */
const LEAST_LEFT_MS = 12 * HOUR_MS;
const SECRETS = '/api/v1/namespaces/kube-system/secrets';
const TOKEN_TYPE = 'bootstrap.kubernetes.io/token';
const ALPHABET = 'abcdefghijklmnopqrstuvwxyz0123456789';

type Token = Pick<JoinInfo, 'token' | 'expiresAt'>;

function randomText(length: number): string {
  return Array.from({ length }, () => ALPHABET[randomInt(ALPHABET.length)]).join('');
}

async function createToken(agent: AgentContext, now: Date): Promise<Token> {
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
      'auth-extra-groups': 'system:bootstrappers:kubeadm:default-node-token',
    },
  });
  return { token: `${id}.${secret}`, expiresAt };
}

async function isUsable(agent: AgentContext, { token, expiresAt }: Token, now: Date): Promise<boolean> {
  if (Date.parse(expiresAt) - now.getTime() < LEAST_LEFT_MS) return false;
  const named = `fieldSelector=metadata.name%3Dbootstrap-token-${token.split('.')[0]}`;
  return (await listObjects(agent, `${SECRETS}?${named}`)).length > 0;
}

/** Those that agents have made. Others' bootstrap tokens are left. */
export async function dropJoinTokens(api: KubeApi): Promise<void> {
  type Secret = { metadata: { name: string; managedFields?: { manager: string }[] } };
  for (const { metadata } of await api.list<Secret>(SECRETS, { fieldSelector: `type=${TOKEN_TYPE}` })) {
    if (metadata.managedFields?.some(({ manager }) => manager === FIELD_MANAGER))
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
  const stays = published?.generation === settings.generation && (await isUsable(agent, published, now));
  const { token, expiresAt } = stays ? published : await createToken(agent, now);
  const { members, internalLoadBalancer, generation } = settings;
  const info: JoinInfo = {
    formatVersion: 1,
    generation,
    token,
    expiresAt,
    caCertHash: caCertHash(await agent.files.text(paths.ca)),
    endpoints: [...members.map(({ address }) => address), ...(internalLoadBalancer ? [internalLoadBalancer] : [])],
  };
  if (JSON.stringify(info) === JSON.stringify(published)) return;
  // Under the bucket's own encryption: workers may not use the key that guards the CAs.
  await agent.bucket.writeJson(keys.join(agent.config.cluster.id), info);
}

// Moves Secrets from one key to another, in etcd itself. Through the API, an admission webhook could refuse that, and a
// restored backup would need its retired key back in the API server.
import { randomBytes } from 'node:crypto';
import { xsalsa20poly1305 as secretbox } from '@noble/ciphers/salsa';
import { Failure } from '../../failure';
import { keysInForce } from '../../pki/keys-in-force';
import { hasRoom, isNearlyFull, raiseQuota } from '../../protocol/etcd-space';
import type { SecretsKey } from '../../protocol/machine-config';
import type { LeaseCheck } from '../base/commands';
import type { AgentContext } from '../base/context';
import { memberName, readPki } from '../base/stored';
import { type Entry, Etcd } from '../etcd/client';
import { compactOn } from '../etcd/reclaim';

const SECRETS = '/registry/secrets/';
/** A Secret holds up to a mebibyte. */
const PAGE = 20;
const NONCE_BYTES = 24;

/** As the API server's provider `secretbox` stores a value: this, a nonce, and the box. */
const prefixOf = ({ name }: SecretsKey): Buffer => Buffer.from(`k8s:enc:secretbox:v1:${name}:`);
const isUnder = (value: Buffer, key: SecretsKey): boolean => value.indexOf(prefixOf(key)) === 0;

function reencrypted({ key, value }: Entry, from: SecretsKey, to: SecretsKey): Buffer {
  const [body, nonce] = [value.subarray(prefixOf(from).length), randomBytes(NONCE_BYTES)];
  try {
    const opener = secretbox(Buffer.from(from.secret, 'base64'), body.subarray(0, NONCE_BYTES));
    const plain = opener.decrypt(body.subarray(NONCE_BYTES));
    return Buffer.concat([prefixOf(to), nonce, secretbox(Buffer.from(to.secret, 'base64'), nonce).encrypt(plain)]);
  } catch (cause) {
    const message = `The Secret ${key.slice(SECRETS.length)} cannot be decrypted with the key that it names, ${from.name}.`;
    throw new Failure('SecretUnreadable', message, 'Restore a backup, or delete that value from etcd.', { cause });
  }
}

/** etcd keeps each old value until it is compacted, and must not fill up over that. */
async function makeRoom(agent: AgentContext, etcd: Etcd, bytes: number): Promise<void> {
  const { space, revision } = await etcd.state();
  const after = { ...space, sizeBytes: space.sizeBytes + bytes };
  if (!hasRoom(after)) {
    const hint = `Raise ${raiseQuota(after.sizeBytes)} with \`slipway apply\`, and run the command again.`;
    throw new Failure('EtcdFull', 'etcd has no room to encrypt the Secrets again. All can still be read.', hint);
  }
  if (isNearlyFull(after)) await compactOn({ name: memberName(agent), etcd }, revision);
}

/** Ends once a whole reading has found no Secret under one of `from`. A Secret that changes meanwhile is left as changed. */
async function move(agent: AgentContext, from: SecretsKey[], to: SecretsKey, mayGoOn?: LeaseCheck): Promise<number> {
  const etcd = new Etcd(agent);
  let moved = 0;
  for (let found = from.length > 0; found; ) {
    found = false;
    for await (const page of etcd.pagesUnder(SECRETS, PAGE)) {
      const stale = page.flatMap((entry) =>
        from.filter((key) => isUnder(entry.value, key)).map((key) => ({ entry, key })),
      );
      if (stale.length === 0) continue;
      found = true;
      await mayGoOn?.();
      await makeRoom(
        agent,
        etcd,
        stale.reduce((sum, { entry }) => sum + entry.value.length, 0),
      );
      const writes = stale.map(async ({ entry, key }) => etcd.replace(entry, reencrypted(entry, key, to)));
      moved += (await Promise.all(writes)).filter(Boolean).length;
    }
  }
  return moved;
}

/** The verb, for when every API server encrypts with the same key. */
export async function reencrypt(
  agent: AgentContext,
  _args: unknown,
  checkLease: LeaseCheck,
): Promise<{ moved: number }> {
  const [first, ...others] = keysInForce(await readPki(agent)).secrets;
  return { moved: await move(agent, others, first, checkLease) };
}

/** For a restored etcd, before this member's API server starts on it. */
export async function reencryptRetired(agent: AgentContext): Promise<void> {
  const pki = await readPki(agent);
  const moved = await move(agent, pki.retired?.secretsKeys ?? [], keysInForce(pki).secrets[0]);
  if (moved > 0) agent.log(`Moved ${moved} of the backup's Secrets from a retired key to the present one.`);
}

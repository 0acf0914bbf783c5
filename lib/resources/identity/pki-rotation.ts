// Brings the stored keys to the step of the rotation that the cluster's record asks for. Neither ever goes back.
import { keysSha256, settled } from '../../pki/keys-in-force';
import { isWholeAuthority } from '../../pki/whole';
import type { KeyPair, Pki } from '../../protocol/machine-config';
import { hasReached, type Rotation } from '../../protocol/rotation';
import type { Context } from '../shared/resource';

/** Most invocations make no keys, and the certificate library is slow to load. */
export const keyMakers = (): Promise<typeof import('../../pki/cluster-pki')> => import('../../pki/cluster-pki');

/** The CA that signs people's certificates. */
export interface UserCa extends KeyPair {
  /** It takes this one's place at the step `sign`. */
  next?: KeyPair;
  /** The id of the rotation that made it. */
  rotation?: string;
}

/** A later rotation takes an open one's place only if the record has seen that one's keys in use. */
function supersedes({ lifecycle: { rotation: asked }, state }: Context, stored: Pki, open: Rotation): boolean {
  return asked !== undefined && asked.id > open.id && state.pki?.keysSha256 === keysSha256(settled(stored));
}

/** A record that was restored from a copy can be behind the bucket, whose keys may already be in use. */
export async function rotationToFollow(context: Context, pki: Pki): Promise<Rotation | undefined> {
  const { rotation, retired } = pki;
  const asked = context.lifecycle.rotation;
  if (rotation && rotation.id !== asked?.id && !supersedes(context, pki, rotation)) {
    const { id, keys, step } = rotation;
    await context.clearLifecycle('rotation');
    await context.saveLifecycle('rotation', { id, keys, step });
  } else if (asked) {
    const stored = retired && retired.by >= asked.id ? 'drop' : rotation?.id === asked.id && rotation.step;
    if (stored && !hasReached(asked, stored)) await context.saveLifecycle('rotation', { ...asked, step: stored });
  }
  return context.lifecycle.rotation;
}

export async function pkiAt(asked: Rotation | undefined, stored: Pki): Promise<Pki> {
  if (!asked || (stored.retired?.by ?? '') >= asked.id) return stored;
  const { id, keys, step } = asked;
  // A backup's copy of the keys may be from the middle of an earlier rotation.
  const old = stored.rotation?.id === id ? stored : settled(stored);
  const next = old.rotation?.next ?? (await (await keyMakers()).newKeys(keys));
  const rotating = { ...old, rotation: { id, keys, step, next } };
  return step === 'drop' ? settled(rotating) : rotating;
}

export async function userCaAt(asked: Rotation | undefined, stored: UserCa): Promise<UserCa> {
  if (!asked?.keys.includes('user-ca') || stored.rotation === asked.id) return stored;
  const next = isWholeAuthority(stored.next) ? stored.next : await (await keyMakers()).newUserCa();
  return asked.step === 'trust' ? { ...stored, next } : { ...next, rotation: asked.id };
}

/** Members learn from their own keys which user CAs to trust. Once the old one no longer signs, only they remember it. */
export function trusting(pki: Pki, signer: UserCa): Pki {
  const { rotation } = pki;
  if (!rotation?.keys.includes('user-ca')) return { ...pki, userCaCertificate: signer.certificate };
  return {
    ...pki,
    userCaCertificate: signer.next ? signer.certificate : pki.userCaCertificate,
    rotation: { ...rotation, next: { ...rotation.next, userCaCertificate: (signer.next ?? signer).certificate } },
  };
}

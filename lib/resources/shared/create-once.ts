import { errorName, httpStatus, isDenied, isError, isThrottling, isTransient } from '../../aws/errors';
import { sha256 } from '../../sha256';
import type { Timer } from './resource';
import { type Context, type Desired, failed, type Outcome, pending, type ReadContext } from './resource';

/** How long reads may lag before their silence is believed. A duplicate that still slips through is pruned by tag. */
export const SETTLE_SECONDS = 30;
/** How long an id that AWS has just returned may stay unknown to it. */
const APPEAR_SECONDS = 300;
/** Our rights go by tag, so a call on a resource made a moment ago may be denied for this long. */
export const TAGS_SPREAD_SECONDS = 10;

export interface Creation<Seen extends { id: string }> {
  /** `gone` if AWS itself says so, such as a NAT gateway in state `deleted`; `undefined` if it knows no such id. */
  byId(id: string): Promise<Seen | 'gone' | undefined>;
  /** The live resources that are tagged with this key. */
  byTag(): Promise<Seen[]>;
  /** Tags the resource in the same call. */
  create(clientToken: string): Promise<Seen>;
  /** The call takes the token, or a name that AWS keeps unique, so it may be sent again at once. */
  repeatable?: boolean;
}

/** The same for every try of one attempt. At most 64 ASCII characters. */
export function clientToken(clusterId: string, key: string, attempt: number | string = 0): string {
  return sha256(`${clusterId}\n${key}\n${attempt}`).slice(0, 48);
}

/** The token with which the resource is asked for until a new attempt starts. */
export function currentToken(context: ReadContext, key: string): string {
  return clientToken(context.cluster.id, key, attemptOf(context, key));
}

/** Drops the stored id, so that the next create has a new client token. */
export async function startNewAttempt(context: Context, key: string): Promise<void> {
  await context.save(key, { id: undefined, attempt: attemptOf(context, key) + 1 });
  for (const name of ['askedAt', 'createdAt', 'missingSince'] as const) delete context.memo[name];
}

/**
 * Forgets removed resources of one kind. One that returns to the spec then gets a client token that was never used,
 * since AWS would answer its old one with the id of what has gone.
 */
export async function forgetRemoved(context: Context, kind: string, keys: string[]): Promise<void> {
  if (keys.length === 0) return;
  const used = [firstAttempt(context, kind), ...keys.map((key) => attemptOf(context, key))];
  await context.saveLifecycle('firstAttempts', { [kind]: Math.max(...used) + 1 });
  await Promise.all(keys.map((key) => context.forget(key)));
}

/** Seconds since this was first asked with that name, in this task. */
export function secondsSince({ memo, clock }: Context, name: Timer): number {
  const since = memo[name] ?? clock;
  memo[name] = since;
  return clock - since;
}

/** EC2's and ELB's answer for an id that they do not know, or not yet. */
export function isNotFound(error: unknown): boolean {
  return /NotFound(Exception)?$/.test(errorName(error));
}

export async function ifFound<Value>(call: Promise<Value>): Promise<Value | undefined> {
  try {
    return await call;
  } catch (error) {
    if (isNotFound(error)) return undefined;
    throw error;
  }
}

/**
 * Finds the resource or creates it, stores its id, and goes on with `finish`. One that was deleted behind our back is
 * made again. "Not found" from any of these calls means that a new id has not spread yet, and becomes a wait.
 */
export async function createOnce<Seen extends { id: string }>(
  context: Context,
  desired: Pick<Desired, 'key' | 'label'>,
  creation: Creation<Seen>,
  finish: (seen: Seen) => Promise<Outcome>,
): Promise<Outcome> {
  return whileIdsSpread(context, desired.label, async () => {
    const found = (await findStored(context, desired, creation)) ?? (await adoptOrCreate(context, desired, creation));
    if ('outcome' in found) return found.outcome;
    try {
      return await finish(found.seen);
    } catch (error) {
      const isNew = context.memo.createdAt !== undefined && secondsSince(context, 'createdAt') < TAGS_SPREAD_SECONDS;
      if (!isNew || !isDenied(error)) throw error;
      return pending(`IAM to see the tags of the new ${desired.label}`);
    }
  });
}

/** Turns "not found" into a wait, and throws it once it has lasted too long to be lag. */
export async function whileIdsSpread(context: Context, label: string, work: () => Promise<Outcome>): Promise<Outcome> {
  try {
    return await work();
  } catch (error) {
    if (!isNotFound(error) || secondsSince(context, 'notFoundSince') > APPEAR_SECONDS) throw error;
    return pending(`AWS to know the new ids that the ${label} uses (${errorName(error)})`);
  }
}

type Found<Seen> = { seen: Seen } | { outcome: Outcome };

function firstAttempt({ lifecycle }: ReadContext, kind = ''): number {
  return lifecycle.firstAttempts?.[kind] ?? 0;
}

function attemptOf(context: ReadContext, key: string): number {
  return Number(context.state[key]?.attempt ?? firstAttempt(context, key.split('/')[0]));
}

async function findStored<Seen extends { id: string }>(
  context: Context,
  { key, label }: Pick<Desired, 'key' | 'label'>,
  creation: Creation<Seen>,
): Promise<Found<Seen> | undefined> {
  const id = context.state[key]?.id;
  if (!id) return undefined;
  const seen = await creation.byId(id);
  if (seen && seen !== 'gone') {
    delete context.memo.missingSince;
    return { seen };
  }
  if (!seen) {
    const missingFor = secondsSince(context, 'missingSince');
    if (context.memo.createdAt !== undefined) {
      if (missingFor <= APPEAR_SECONDS) return { outcome: pending(`the ${label} (${id}) to appear`) };
      const message = `AWS created the ${label} as ${id}, and has not listed it for ${APPEAR_SECONDS} seconds.`;
      return { outcome: failed('ResourceVanished', message, 'Find out what deleted it, then apply again.') };
    }
    if (missingFor < SETTLE_SECONDS) return { outcome: pending(`proof that the ${label} (${id}) has gone`, 10) };
  }
  await startNewAttempt(context, key);
  return undefined;
}

async function adoptOrCreate<Seen extends { id: string }>(
  context: Context,
  { key, label }: Pick<Desired, 'key' | 'label'>,
  creation: Creation<Seen>,
): Promise<Found<Seen>> {
  const { memo } = context;
  const keep = async (seen: Seen): Promise<Found<Seen>> => {
    memo.createdAt = context.clock;
    if (context.state[key]?.id !== seen.id) await context.save(key, { id: seen.id });
    return { seen };
  };

  const [tagged] = (await creation.byTag()).sort((a, b) => a.id.localeCompare(b.id));
  if (tagged) return keep(tagged);

  if (!creation.repeatable) {
    if (memo.askedAt !== undefined && secondsSince(context, 'askedAt') < SETTLE_SECONDS) {
      return { outcome: pending(`the outcome of an earlier request for the ${label}`, 5) };
    }
    memo.askedAt = context.clock;
    await context.remember();
  }

  let created: Seen;
  try {
    created = await creation.create(currentToken(context, key));
  } catch (error) {
    const refused = httpStatus(error) !== undefined && !isTransient(error);
    if (refused || isThrottling(error)) delete memo.askedAt;
    // These mean that an earlier request got through, so the next look-up by tag finds it.
    if (/^Duplicate|\.Duplicate$|^InvalidSubnet\.Conflict$|^IdempotentParameterMismatch$/.test(errorName(error))) {
      if (secondsSince(context, 'conflictSince') < SETTLE_SECONDS * 2) {
        return { outcome: pending(`the ${label} of an earlier request to appear`) };
      }
      if (isError(error, 'IdempotentParameterMismatch')) {
        await startNewAttempt(context, key);
        return { outcome: pending(`a new request for the ${label}`, 1) };
      }
    }
    throw error;
  }
  return keep(created);
}

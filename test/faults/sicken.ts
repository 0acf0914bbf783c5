import { setTimeout as delay } from 'node:timers/promises';
import { DEFAULT_AUTO_REPAIR } from '../../lib/spec/values/limits';
import { STORED_KEYS } from '../../lib/store/table/lifecycle';
import { clusterKey } from '../../lib/store/table/schema';
import { hangs } from '../support/sickness';
import type { Request } from './requests';
import type { Subject } from './subject';

/** Hangs the kubelet of one of the pool's machines, for longer than auto repair allows. */
export async function sicken({ site, name, observer, story }: Subject, pool: string): Promise<Request> {
  const sick = (await observer.running()).find((each) => each.pool === pool)?.id;
  if (!sick || !observer.cluster) return { send: 'sweep' };
  // Each trial sickens the last one's replacement, so auto repair must forget that one, or it would give up.
  await site.table.update({
    TableName: site.stack.table,
    Key: clusterKey(name),
    UpdateExpression: 'SET spec.autoRepair.unreadyFor = :moment REMOVE #state.#repairs',
    ExpressionAttributeNames: { '#state': 'state', '#repairs': STORED_KEYS.autoRepair },
    ExpressionAttributeValues: { ':moment': '1s' },
  });
  await site.machineFaults(name, hangs([sick]));
  await Promise.all([site.validation(name), delay(1_000)]);
  story.push(`the kubelet of ${sick} hangs`);
  return { send: 'sweep', sick };
}

/** Puts back the spec that was applied. An apply of it would otherwise change only auto repair, and do nothing else. */
export async function bePatientAgain({ site, name }: Subject): Promise<void> {
  await site.table.update({
    TableName: site.stack.table,
    Key: clusterKey(name),
    UpdateExpression: 'SET spec.autoRepair = :defaults',
    ExpressionAttributeValues: { ':defaults': DEFAULT_AUTO_REPAIR },
  });
}

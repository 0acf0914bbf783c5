// The changes of the real etcd, through its HTTP API.

import { Agent } from 'node:https';
import { createInterface } from 'node:readline';
import { setTimeout as delay } from 'node:timers/promises';
import { isKept, STORED_KEY, textOf } from '../backup/left-out';
import type { AgentContext } from '../base/context';
import { NotReady } from '../base/errors';
import { readSettings } from '../base/stored';
import { ALL_KEYS, CLIENT_PORT, Etcd, hasLease } from '../etcd/client';
import { volumeGeneration } from '../etcd/volume';
import { type ChangeSource, Compacted, type Sighting } from './machine';

/** The other members are asked if this one's etcd has not answered by then. */
const OWN_ANSWER_MS = 250;
/** Leases change every few seconds, so a watch that is silent for this long is opened again. */
const SILENCE_MS = 30_000;

interface WatchEvent {
  type?: 'DELETE';
  kv: { key: string; value?: string; mod_revision: string; version?: string; lease?: string };
}

interface WatchReply {
  result?: {
    header: { cluster_id: string; revision: string };
    created?: boolean;
    canceled?: boolean;
    compact_revision?: string;
    /** The next reply goes on with this one's last revision. */
    fragment?: boolean;
    events?: WatchEvent[];
  };
}

function addEvent(sighting: Sighting, { type, kv }: WatchEvent): void {
  const key = textOf(kv.key);
  if (key === STORED_KEY && kv.value) sighting.told = textOf(kv.value);
  if (!isKept(key, { expires: hasLease(kv), isUpdate: Number(kv.version) > 1 })) return;
  sighting.changes.push(type === 'DELETE' ? { key: kv.key } : { key: kv.key, value: kv.value ?? '' });
}

export async function* watch(
  etcd: Etcd,
  clusterId: string,
  after: number,
  signal: AbortSignal,
): AsyncGenerator<Sighting> {
  const create_request = { ...ALL_KEYS, start_revision: after + 1, fragment: true };
  const reply = await etcd.open('/v3/watch', { create_request }, signal);
  reply.setTimeout(SILENCE_MS, () => reply.destroy(new Error('the watch is silent')));
  let missedThrough = Infinity;
  let sighting: Sighting | undefined;
  try {
    for await (const line of createInterface({ input: reply })) {
      const { result } = JSON.parse(line) as WatchReply;
      if (result?.header.cluster_id !== clusterId) return;
      if (Number(result.compact_revision) > 0) throw new Compacted();
      if (result.canceled) return;
      if (result.created) missedThrough = Number(result.header.revision);
      for (const event of result.events ?? []) {
        const revision = Number(event.kv.mod_revision);
        if (sighting && sighting.revision !== revision) yield sighting;
        if (sighting?.revision !== revision) sighting = { revision, changes: [], wasMissed: revision <= missedThrough };
        addEvent(sighting, event);
      }
      if (!sighting || result.fragment) continue;
      yield sighting;
      sighting = undefined;
    }
  } finally {
    reply.destroy();
  }
}

/** Each generation is a cluster of its own to etcd, so its id keeps out the answers of any other. */
export async function openSource(agent: AgentContext): Promise<ChangeSource> {
  const [generation, { members }] = await Promise.all([volumeGeneration(agent), readSettings(agent)]);
  const own = new Etcd(agent);
  const { clusterId } = await own.current();
  const isCurrent = async (): Promise<boolean> => generation === (await volumeGeneration(agent));
  if (generation === undefined || !(await isCurrent())) throw new NotReady('the member is changing its generation');

  const connections = new Agent({ keepAlive: true });
  const revisionAt = async (address: string): Promise<number> => {
    const current = await new Etcd(agent, address, CLIENT_PORT, connections).current();
    if (current.clusterId !== clusterId) throw new NotReady(`the etcd at ${address} is of another generation`);
    return current.revision;
  };
  const peers = members.map(({ address }) => address).filter((address) => address !== own.address);
  return {
    generation,
    isCurrent,
    async revision() {
      const asked = revisionAt(own.address);
      const prompt = await Promise.race([asked.catch(() => undefined), delay(OWN_ANSWER_MS, undefined)]);
      return prompt ?? Promise.any([asked, ...peers.map(revisionAt)]);
    },
    watch: (after, signal) => watch(own, clusterId, after, signal),
    tell: (text) => own.put(STORED_KEY, text),
    close: () => connections.destroy(),
  };
}

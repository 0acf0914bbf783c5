import { setTimeout as delay } from 'node:timers/promises';
import type { AgentContext } from '../base/context';
import type { KubeApi } from '../kubernetes/api';
import type { Discovery } from './discovery';
import type { Inventory } from './inventory';

/** What one run of the `addons` verb works with. */
export interface Session {
  agent: AgentContext;
  api: KubeApi;
  discovery: Discovery;
  inventory: Inventory;
  /** How long one wait may last. After that the workflow, which has the real deadline, decides. */
  patienceSeconds: number;
}

export interface LiveObject {
  metadata: {
    namespace?: string;
    annotations?: Record<string, string>;
    deletionTimestamp?: string;
    managedFields?: { manager: string }[];
  };
  spec?: unknown;
}

/** Each add-on owns its own fields, so two of them may both declare a namespace. */
export const managerOf = (addon: string): string => `slipway/${addon}`;

/** Polls until nothing is lacking or patience ends, and gives what is still lacking. */
export async function lackingAfterWait<T>({ patienceSeconds }: Session, poll: () => Promise<T[]>): Promise<T[]> {
  const deadline = Date.now() + patienceSeconds * 1000;
  for (let pause = 50; ; pause = Math.min(pause * 2, 2_000)) {
    const lacking = await poll();
    if (lacking.length === 0 || Date.now() >= deadline) return lacking;
    await delay(pause);
  }
}

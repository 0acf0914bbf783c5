import { randomUUID } from 'node:crypto';
import { partitionOf } from '../../lib/protocol/partitions';
import { ACCOUNT_ID } from '../moto';

/** An event as EventBridge hands it to a rule. */
export interface CloudEvent {
  version: '0';
  id: string;
  'detail-type': string;
  source: string;
  account: string;
  time: string;
  region: string;
  resources: string[];
  detail: Record<string, unknown>;
}

export type Emit = (source: string, type: string, resources: string[], detail: Record<string, unknown>) => void;

export function arnOf(service: string, region: string, resource: string): string {
  return `arn:${partitionOf(region).name}:${service}:${region}:${ACCOUNT_ID}:${resource}`;
}

/** Delivery is best effort, as on AWS: a listener that fails does not disturb what sent the event. */
export function emitter(region: string, listener?: (event: CloudEvent) => unknown): Emit {
  return async (source, type, resources, detail) => {
    const time = new Date().toISOString().replace(/\.\d+/, '');
    const envelope = { version: '0', id: randomUUID(), account: ACCOUNT_ID, time, region } as const;
    try {
      await listener?.({ ...envelope, 'detail-type': type, source, resources, detail });
    } catch (error) {
      console.error(`The event "${type}" was not delivered:`, error);
    }
  };
}

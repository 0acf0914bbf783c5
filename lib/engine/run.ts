import { shortened } from '../phrases';
import { blueprintOf, readContextOf } from '../resources/shared/blueprint';
import type { StackSettings } from '../stack-settings';
import type { LifecyclePart } from '../store/table/lifecycle';
import { STORED_KEYS } from '../store/table/lifecycle';
import type { ClusterRecord, OperationRecord } from '../store/table/records';
import { LeaseLost } from './errors';
import type { Run } from './task';
import type { Work } from './work';

const MAX_NOTES = 100;

/** The fenced writes of one operation. Each gives false if the operation has ended. */
export interface Writes {
  state(key: string, state: object | undefined): Promise<boolean>;
  cluster(fields: Partial<ClusterRecord>): Promise<boolean>;
  operation(fields: Partial<OperationRecord>): Promise<boolean>;
  task(key: string): Promise<boolean>;
}

/** What the operation's kind tells the engine. */
export interface Mandate {
  work: Work;
  /** A user's request ends the operation. */
  givesWay?: boolean;
}

const merged = (before: object | undefined, fields: object | undefined): object =>
  Object.fromEntries(Object.entries({ ...before, ...fields }).filter(([, value]) => value !== undefined));

/** The record and the operation are changed in place, as each write succeeds. */
export function newRun(
  record: ClusterRecord,
  operation: OperationRecord,
  writes: Writes,
  stack: StackSettings,
  { work, givesWay }: Mandate,
): Run {
  const context = readContextOf(record, stack);
  const reads = new Map<string, Promise<unknown>>();
  const queues = new Map<string, Promise<void>>();
  const fenced = async (write: Promise<boolean>): Promise<void> => {
    if (!(await write)) throw new LeaseLost(operation.id);
  };
  // Two tasks may save under one key at once. Each merges into what the one before it stored.
  const store = <Key extends string>(
    map: Partial<Record<Key, object>>,
    key: Key,
    storedKey: string,
    fields?: object,
  ): Promise<void> => {
    const write = async (): Promise<void> => {
      const value = fields && merged(map[key], fields);
      if (JSON.stringify(value) === JSON.stringify(map[key])) return;
      await fenced(writes.state(storedKey, value));
      if (value) map[key] = value;
      else delete map[key];
    };
    const queued = (queues.get(storedKey) ?? Promise.resolve()).then(write, write);
    queues.set(storedKey, queued);
    return queued;
  };

  return {
    ...context,
    record,
    operation,
    work,
    clock: operation.clock.seconds,
    purge: operation.options.purge ?? false,
    save: (key, attributes) => store(record.state, key, key, attributes),
    forget: (key) => store(record.state, key, key),
    saveLifecycle: (part, fields) => store<LifecyclePart>(record.lifecycle, part, STORED_KEYS[part], fields),
    clearLifecycle: (part) => store(record.lifecycle, part, STORED_KEYS[part]),
    storeTask: (key) => fenced(writes.task(key)),
    async update(fields) {
      await fenced(writes.cluster(fields));
      Object.assign(context.cluster, blueprintOf(Object.assign(record, fields), stack));
    },
    async commit() {
      // Replacing a sick machine with its like changes the cluster no more than Auto Scaling's healing does.
      if (!work.repairsMachine) {
        const changedBy = { id: operation.id, kind: operation.kind, givesWay };
        await fenced(writes.cluster({ changedBy }));
        record.changedBy = changedBy;
      }
      await fenced(writes.operation({ committed: true }));
      operation.committed = true;
    },
    note(text) {
      const note = shortened(text);
      if (!operation.notes.includes(note) && operation.notes.length < MAX_NOTES) operation.notes.push(note);
    },
    once<T>(name: string, read: () => Promise<T>): Promise<T> {
      if (!reads.has(name)) reads.set(name, read());
      return reads.get(name) as Promise<T>;
    },
  };
}

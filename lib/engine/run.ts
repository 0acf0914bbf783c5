import { blueprintOf, readContextOf } from '../resources/shared/blueprint';
import type { StackSettings } from '../stack-settings';
import type { ClusterRecord, OperationRecord, ResourceState } from '../store/table/records';
import { shortened } from './causes';
import { LeaseLost } from './errors';
import type { Run } from './task';

const MAX_NOTES = 100;

/** The fenced writes of one operation. Each gives false if the operation has ended. */
export interface Writes {
  state(key: string, state: ResourceState | undefined): Promise<boolean>;
  cluster(fields: Partial<ClusterRecord>): Promise<boolean>;
  operation(fields: Partial<OperationRecord>): Promise<boolean>;
  task(key: string): Promise<boolean>;
}

/** The record and the operation are changed in place, as each write succeeds. */
export function newRun(record: ClusterRecord, operation: OperationRecord, writes: Writes, stack: StackSettings): Run {
  const context = readContextOf(record, stack);
  const reads = new Map<string, Promise<unknown>>();
  const queues = new Map<string, Promise<void>>();
  const fenced = async (write: Promise<boolean>): Promise<void> => {
    if (!(await write)) throw new LeaseLost(operation.id);
  };
  // Two tasks may save under one key at once. Each merges into what the one before it stored.
  const store = (key: string, change: (before?: ResourceState) => ResourceState | undefined): Promise<void> => {
    const write = async (): Promise<void> => {
      const state = change(record.state[key]);
      if (JSON.stringify(state) === JSON.stringify(record.state[key])) return;
      await fenced(writes.state(key, state));
      if (state) record.state[key] = state;
      else delete record.state[key];
    };
    const queued = (queues.get(key) ?? Promise.resolve()).then(write, write);
    queues.set(key, queued);
    return queued;
  };

  return {
    ...context,
    record,
    operation,
    clock: operation.clock.seconds,
    purge: operation.options.purge ?? false,
    save: (key, attributes) =>
      store(key, (before) =>
        Object.fromEntries(Object.entries({ ...before, ...attributes }).filter(([, value]) => value !== undefined)),
      ),
    forget: (key) => store(key, () => undefined),
    storeTask: (key) => fenced(writes.task(key)),
    async update(fields) {
      await fenced(writes.cluster(fields));
      Object.assign(context.cluster, blueprintOf(Object.assign(record, fields), stack));
    },
    async commit() {
      const changedBy = { id: operation.id, kind: operation.kind };
      await fenced(writes.cluster({ changedBy }));
      record.changedBy = changedBy;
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

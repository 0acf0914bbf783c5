// Runs one task to its end through the workflows' runner, with one fault. Each invocation starts from what was stored.

import { truncateSync } from 'node:fs';
import { tick } from '../../lib/engine/pace';
import { newRun } from '../../lib/engine/run';
import { advance } from '../../lib/engine/runner';
import { APPLYING } from '../../lib/engine/work';
import { placesIn } from '../../lib/engine/workflow';
import { openedCluster, storedCluster } from '../../lib/store/table/cluster-format';
import { startEndpoint } from '../support/endpoint';
import { testStack } from '../support/resources';
import { type Call, type FaultName, faultOn, isRead } from './faults';
import { POLICY } from './scenarios';

/** A call, and how many like it come before it. */
export type Place = Call & { skip: number };
export type Strike = Place & { fault: FaultName };

/** Reads lag for 25 ms, and a Wait state lasts 30 ms. The step that follows a death starts at once. */
const TIME_SCALE = 10;
const WAIT_MS = 30;
const CALLER = 'test';
/** The table is held in memory here. Its writes are struck like any other call. */
const TABLE_WRITE = { service: 'dynamodb', action: 'UpdateItem' };

const allowed = { ...testStack.allowed, policies: [POLICY] };

export const pause = () => new Promise((resume) => setTimeout(resume, WAIT_MS));

const copy = (value) => (value === undefined ? undefined : JSON.parse(JSON.stringify(value)));

/** Enough to outlast the client's own retries, so that the resource sees the error. */
function burstOf(strike: Strike) {
  if (strike.fault === 'throttling') return 8;
  return strike.fault !== 'death' && (isRead(strike) || strike.service === 's3') ? 4 : 1;
}

export async function startBench() {
  let dead = false;
  const die = () => {
    dead = true;
    // Nothing that the dead step still sends has any effect.
    endpoint.setFaults([{ service: '*', caller: CALLER, error: 'AccessDenied' }]);
  };
  const endpoint = await startEndpoint({ timeScale: TIME_SCALE, onCrash: die });

  /** Changes `record` as the table would hold it. Gives the calls that were made, and the cause of a failure. */
  async function run(task, record, strike?: Strike) {
    const [place] = placesIn({
      name: 'Network',
      tasks: () => [task],
      permissions: () => [],
      deadlineSeconds: () => 300,
    });
    const clock = { seconds: 0, readAt: new Date().toISOString(), wait: 0 };
    let stored = { id: 'test', kind: 'create', options: { purge: true }, steps: [], tasks: {}, notes: [], clock };
    const onTable = strike?.service === TABLE_WRITE.service;
    let tableWrites = 0;
    const write = async (effect: () => unknown) => {
      const fault = onTable && tableWrites === strike.skip ? strike.fault : undefined;
      tableWrites++;
      if (!dead && fault !== 'throttling' && fault !== '500') effect();
      if (fault === 'death') die();
      if (!fault && !dead) return true;
      const name = fault === 'throttling' ? 'ThrottlingException' : 'InternalServerError';
      throw Object.assign(new Error(name), { name, $metadata: { httpStatusCode: fault === 'throttling' ? 400 : 500 } });
    };

    truncateSync(endpoint.callLog);
    const injected = strike &&
      !onTable && { ...faultOn(strike, strike.fault), skip: strike.skip, times: burstOf(strike) };
    endpoint.setFaults(injected ? [{ ...injected, caller: CALLER }] : []);
    for (;;) {
      const operation = { ...copy(stored), clock: tick(stored.clock, new Date()) };
      const writes = {
        state: (key, state) => write(() => Object.assign(record, { state: copy({ ...record.state, [key]: state }) })),
        cluster: (fields) => write(() => Object.assign(record, copy(fields))),
        operation: (fields) => write(() => Object.assign(stored, copy(fields))),
        task: (key) => write(() => Object.assign(stored.tasks, { [key]: copy(operation.tasks[key]) })),
      };
      const stack = { ...testStack, allowed };
      const progress = await advance(
        place,
        newRun(openedCluster(storedCluster(copy(record))), operation, writes, stack, { work: APPLYING }),
      );
      if (dead) {
        dead = false;
        endpoint.setFaults([]);
      } else if (progress.status === 'waiting') {
        stored = { ...copy(operation), clock: { ...operation.clock, wait: progress.waitSeconds } };
        await pause();
      } else {
        endpoint.setFaults([]);
        const sent = endpoint.calls().filter(({ caller }) => caller === CALLER);
        return {
          calls: [...sent, ...Array(tableWrites).fill(TABLE_WRITE)] as Call[],
          struck: onTable ? tableWrites > strike.skip : sent.some(({ fault }) => fault),
          cause: progress.status === 'failed' ? progress.cause : undefined,
        };
      }
    }
  }
  return { endpoint, run };
}

export function placesOf(calls: Call[]): Place[] {
  return calls.map(({ service, action }, index) => {
    const earlier = calls.slice(0, index).filter((call) => call.service === service && call.action === action);
    return { service, action, skip: earlier.length };
  });
}

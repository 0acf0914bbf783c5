import { beginInvocation, throttledCalls } from '../../aws/invocation';
import type { Permission } from '../../aws/permission';
import { LeaseLost, nameForRetry, StageFailed } from '../../engine/errors';
import { enginePermissions, invokeStage } from '../../engine/invocation';
import type { Flow, Place } from '../../engine/workflow';
import { fingerprintOf, placesIn } from '../../engine/workflow';
import type { Cause } from '../../failure';
import { log } from '../../log';
import { few, shortened } from '../../phrases';
import type { StackSettings, Workflow } from '../../stack-settings';
import { getOperation } from '../../store/table/operations';
import type { OperationRecord } from '../../store/table/records';
import { KINDS, kindOf } from '../kinds';
import { givesWay } from '../kinds/kind';
import { closePermissions } from './close';
import { continueElsewhere } from './continue';
import { finish, recordFailure } from './ending';
import { starts } from './executions';
import { failPermissions } from './fail';
import type { StateData, StateEvent } from './payload';
import { FINISH, inputsOf, RECORD_FAILURE } from './payload';

// The function behind an operation's state machine. Each invocation serves one state.

export function workflowHandler(flow: Flow): (event: StateEvent<StateData>) => Promise<StateData | Cause> {
  const places = placesIn(flow);
  const fingerprint = fingerprintOf(flow);

  const serve = async (event: StateEvent<StateData>): Promise<StateData | Cause> => {
    const { step, input } = event;
    const { cluster, operationId } = input;
    beginInvocation(step);
    log.appendKeys({ cluster, operationId, step });
    const operation = await getOperation(cluster, operationId);
    log.appendKeys({ clusterId: operation?.clusterId });
    if (step === RECORD_FAILURE) return recordFailure(operation, event);
    if (step === FINISH) return finish(operation, event).then(() => ({ cluster, operationId, status: 'done' }));
    if (operation?.status !== 'running') throw new LeaseLost(operationId);

    const caught = inputsOf(input).find(({ error }) => error)?.error;
    const error = caught && { Error: caught.Error, Cause: shortened(caught.Cause ?? '', 300) };
    const answer =
      (await continueElsewhere(operation, event, fingerprint)) ??
      (await runStage(places, step, operation, error !== undefined));
    log.info(answer.waitingFor ? `Waiting for ${answer.waitingFor}` : `The stage is ${answer.status}`);
    return { cluster, operationId, ...answer, throttled: throttledCalls(), error };
  };
  return (event) => serve(event).catch(nameForRetry);
}

async function runStage(
  places: Place[],
  name: string,
  operation: OperationRecord,
  afterFailure: boolean,
): Promise<Partial<StateData>> {
  const place = places.find(({ stage }) => stage.name === name);
  if (!place) throw new Error(`This workflow has no stage named "${name}".`);
  const kind = kindOf(operation);
  const { endsOperation, ...result } = await invokeStage(place, operation, {
    work: kind.work,
    givesWay: givesWay(kind),
  });
  if (result.status === 'failed') throw new StageFailed(result.cause);
  if (result.status !== 'blocked')
    return endsOperation && result.status === 'done' ? { ...result, status: 'finished' } : result;

  const { blockers, ...blocked } = result;
  if (afterFailure) return blocked;
  // A task of another branch has lost its id or has failed. That branch mends it, or ends the execution.
  if (blockers.some((key) => operation.tasks[key])) return { ...blocked, status: 'waiting', waitSeconds: 3 };
  throw new Error(`"${name}" needs ${few(blockers)}, which no stage before it has.`);
}

/** What the function of a workflow may do. */
export function workflowPermissions(flow: Flow, name: Workflow, stack: StackSettings): Permission[] {
  const kinds = Object.values(KINDS).filter(({ workflow }) => workflow === name);
  return [
    ...placesIn(flow).flatMap(({ stage }) => stage.permissions(stack)),
    ...enginePermissions(stack),
    ...closePermissions(stack),
    ...(kinds.some(({ mayRollBack }) => mayRollBack) ? failPermissions(stack) : []),
    starts(stack, name),
  ];
}

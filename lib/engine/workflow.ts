import { sha256 } from '../sha256';
import type { Stage } from './task';

// A workflow is a tree of stages. The state machine, its function and that function's rights are all made from it.

export interface Parallel {
  name: string;
  branches: Flow[];
}

export interface KeepGoing {
  keepGoing: Flow;
}

/** A list runs in order. */
export type Flow = Stage | Parallel | KeepGoing | Flow[];

export const parallel = (name: string, ...branches: Flow[]): Parallel => ({ name, branches });

/**
 * After a failure in here, the other stages still do all that does not depend on it, and only then does the workflow
 * fail. It ends with a stage, which gathers the failures of any `parallel` before it.
 */
export const keepGoing = (...flow: [...Flow[], Stage]): KeepGoing => ({ keepGoing: flow });

/** For a side branch. Polling less often spares transitions, and a new account's Lambda concurrency of ten. */
export const slowly = (stage: Stage): Stage => ({ ...stage, slow: true });

/** A stage, and where it stands in its workflow. */
export interface Place {
  stage: Stage;
  /** The names of the stages that have ended before it begins. */
  after: string[];
  inParallel: boolean;
  keepsGoing: boolean;
}

const OUTERMOST: Omit<Place, 'stage'> = { after: [], inParallel: false, keepsGoing: false };

export function placesIn(flow: Flow, around: Omit<Place, 'stage'> = OUTERMOST): Place[] {
  if (Array.isArray(flow)) {
    const places: Place[] = [];
    for (const part of flow) {
      const after = [...around.after, ...places.map(({ stage }) => stage.name)];
      places.push(...placesIn(part, { ...around, after }));
    }
    return places;
  }
  if ('branches' in flow) return flow.branches.flatMap((branch) => placesIn(branch, { ...around, inParallel: true }));
  if ('keepGoing' in flow) return placesIn(flow.keepGoing, { ...around, keepsGoing: true });
  return [{ ...around, stage: flow }];
}

/** Changes with the stages and their order. An execution keeps the definition that it began with, across deploys. */
export function fingerprintOf(flow: Flow): string {
  const shape = placesIn(flow).map(({ stage, after, keepsGoing }) => [
    stage.name,
    after,
    keepsGoing,
    !stage.endsOperation,
  ]);
  return sha256(JSON.stringify(shape)).slice(0, 8);
}

import type { OperationRecord } from './records';

// While an execution runs, each stage has a record of its own in the operation. Readers see them merged.

export function withStages(operation: OperationRecord): OperationRecord {
  const stages = Object.values(operation.stages ?? {}).sort((a, b) => a.step.startedAt.localeCompare(b.step.startedAt));
  const steps = new Map([...operation.steps, ...stages.map(({ step }) => step)].map((step) => [step.name, step]));
  const clocks = stages.map(({ clock }) => clock);
  return {
    ...operation,
    steps: [...steps.values()],
    notes: [...new Set([...operation.notes, ...stages.flatMap(({ notes }) => notes)])],
    clock: clocks.reduce((latest, clock) => (clock.seconds > latest.seconds ? clock : latest), operation.clock),
  };
}

/** The changes that store the merged view in place of the stages' records, when their execution is over. */
export function mergedStages({ steps, notes, clock }: OperationRecord): Partial<OperationRecord> {
  return { steps, notes, clock, stages: undefined };
}

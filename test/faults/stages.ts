// Tells from a workflow's writes to the table which stages it is in. No stage's name is known beforehand.

/** The first step's writes, before it has stored which stages it is in. */
export const START = 'its start';

type Step = { name: string; status: string };

/** Whatever in a write, in DynamoDB's notation, has a name and a status. */
function stepsIn(value): Step[] {
  if (typeof value !== 'object' || value === null) return [];
  const { name, status, startedAt } = value;
  return name?.S && status?.S && startedAt
    ? [{ name: name.S, status: status.S }]
    : Object.values(value).flatMap(stepsIn);
}

/**
 * A step notices a cancel only when its next write is refused. So a cancel that comes while a write is held lands in
 * every stage that the step has worked on: those that this write or an earlier one shows, unless they were stored as
 * ended before.
 */
export class Stages {
  private readonly running = new Set([START]);
  private readonly ended = new Set<string>();

  /** Call it for each write in turn. */
  at(write): { name: string; begins: boolean; ends: boolean }[] {
    const before = new Set(this.running);
    for (const { name, status } of stepsIn(write.ExpressionAttributeValues)) {
      this.ended.add(START);
      if (!this.ended.has(name)) this.running.add(name);
      if (status !== 'running') this.ended.add(name);
    }
    const open = [...this.running].map((name) => ({ name, begins: !before.has(name), ends: this.ended.has(name) }));
    for (const name of this.ended) this.running.delete(name);
    return open;
  }
}

// Tells from a workflow's writes to the table which stages it is in. No stage's name is known beforehand.

/** The execution's first write, before any stage has begun. */
export const START = 'its start';

/** A stage's name as a call's user agent has it. */
export const spelled = (name: string) => name.replace(/\W+/g, '-');

/** Whether a write, in DynamoDB's notation, holds a step that has ended. */
function endsAStep(value): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return Boolean(value.name && value.status && value.endedAt) || Object.values(value).some(endsAStep);
}

/** A cancel that comes while a write is held lands in that write's stage, and in those that run beside it. */
export class Stages {
  private readonly running = new Set<string>();
  private readonly ended = new Set<string>();

  /** `known` leaves out the stages that the operation skips, whose ends no write shows. */
  constructor(private readonly known?: string[]) {}

  /** Call it for each write in turn. `writes` marks the stage whose write this is. */
  at(write): { name: string; writes: boolean; ends: boolean }[] {
    const own = this.ended.has(START) ? write.state : START;
    if (!this.ended.has(own) && (this.known?.includes(own) ?? true)) this.running.add(own);
    if (own === START || endsAStep(write.json.ExpressionAttributeValues)) this.ended.add(own);
    const open = [...this.running].map((name) => ({ name, writes: name === own, ends: this.ended.has(name) }));
    for (const name of this.ended) this.running.delete(name);
    return open;
  }
}

import { errorName } from '../../aws/errors';
import { messageOf } from '../../failure';
import { inTime } from '../../in-time';
import { shortened } from '../../phrases';

/** Runs reads against one deadline. One that fails or is late becomes a gap, and stops no other. */
export class Collector {
  readonly gaps: string[] = [];
  private readonly deadline: number;

  constructor(seconds: number) {
    this.deadline = Date.now() + seconds * 1000;
  }

  /** `share` is how much of the time that is left it may take: less than all, where later reads wait for it. */
  async attempt<T>(what: string, read: () => Promise<T>, share = 1): Promise<T | undefined> {
    const left = (this.deadline - Date.now()) * share;
    try {
      const result = left > 0 ? await inTime(read(), left) : undefined;
      if (result) return result.value;
      this.gaps.push(`${what}: no answer in time`);
    } catch (error) {
      const name = errorName(error) === 'Error' ? '' : `${errorName(error)}: `;
      this.gaps.push(shortened(`${what}: ${name}${messageOf(error)}`, 500));
    }
    return undefined;
  }
}

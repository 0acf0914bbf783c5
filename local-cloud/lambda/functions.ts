import type { Call } from '../endpoint/call';
import type { RuleContext } from '../endpoint/rule';
import { install, type Site } from './install';
import { Pool } from './pool';
import type { Outcome } from './runtime';

// Lambda guide, "Lambda quotas".
const MAX_PAYLOAD_BYTES = 6 * 2 ** 20;
// Lambda guide, "Asynchronous invocation": two more attempts, after one minute and after two.
const ASYNC_RETRY_SECONDS = [60, 120];
const THROTTLED_RETRY_SECONDS = 1;

/** Lambda itself did not take the invocation. */
export interface Refused {
  kind: 'refused';
  code: string;
  message: string;
  status: number;
}

export type Answer = Outcome | Refused;

const refused = (status: number, code: string, message: string): Refused => ({
  kind: 'refused',
  code,
  message,
  status,
});
const tooLarge = (payload: unknown): boolean => Buffer.byteLength(JSON.stringify(payload) ?? '') > MAX_PAYLOAD_BYTES;
const nameOf = (nameOrArn: string): string => nameOrArn.replace(/^.*:function:/, '').replace(/:.*/, '');

/** Runs the deployed functions in warm Node.js processes. */
export class Functions {
  private readonly current = new Map<string, Promise<Pool | undefined>>();
  private readonly pools: Pool[] = [];
  private running = 0;
  private invocations = 0;
  private stopped = false;

  constructor(
    private readonly context: Pick<RuleContext, 'clock' | 'duration'>,
    private readonly site: Site,
    private readonly concurrency = Infinity,
  ) {}

  async invoke(nameOrArn: string, event: unknown): Promise<Answer> {
    const name = nameOf(nameOrArn);
    const pool = await this.poolOf(name);
    if (this.stopped) return refused(500, 'ServiceException', 'The local cloud is stopping.');
    if (!pool) return refused(404, 'ResourceNotFoundException', `Function not found: ${nameOrArn}`);
    if (tooLarge(event)) return refused(413, 'RequestTooLargeException', 'The request is larger than 6 MB.');
    if (this.running >= this.concurrency) return refused(429, 'TooManyRequestsException', 'Rate Exceeded.');
    this.running++;
    try {
      const outcome = await pool.use(async (sandbox) => {
        const { clock, duration } = this.context;
        const turn = String(this.invocations++);
        const overhead = duration('lambdaInvoke', turn) + (sandbox.used ? 0 : duration('lambdaColdStart', turn));
        if (overhead > 0) await clock.sleep(overhead);
        return sandbox.invoke(event);
      });
      if (!tooLarge(outcome.payload)) return outcome;
      const errorMessage = 'The response is larger than 6 MB.';
      return { kind: 'failed', payload: { errorType: 'Function.ResponseSizeTooLarge', errorMessage } };
    } finally {
      this.running--;
    }
  }

  /** Settles when the event has been handled, or given up on. */
  async invokeAsync(nameOrArn: string, event: unknown): Promise<void> {
    const retries = [...ASYNC_RETRY_SECONDS];
    for (;;) {
      const answer = await this.invoke(nameOrArn, event);
      if (answer.kind === 'returned') return;
      const throttled = answer.kind === 'refused' && answer.status === 429;
      const pause = throttled ? THROTTLED_RETRY_SECONDS : retries.shift();
      if (pause === undefined) throw new Error(`${nameOrArn} did not handle an event: ${JSON.stringify(answer)}`);
      await this.context.clock.sleep(pause);
    }
  }

  async warm(nameOrArn: string): Promise<void> {
    (await this.poolOf(nameOf(nameOrArn)))?.warm();
  }

  /** Kills the process that made this call, if a function made it. */
  async killCaller(call: Call): Promise<void> {
    const id = String(call.headers['x-amz-security-token']);
    await Promise.all(this.pools.map((pool) => pool.find(id)?.kill()));
  }

  /** After a deploy, the next invocations read the functions anew. */
  forget(): void {
    for (const pool of this.pools) pool.retire();
    this.current.clear();
  }

  async stop(): Promise<void> {
    this.stopped = true;
    await Promise.all(this.pools.map((pool) => pool.stop()));
  }

  private poolOf(name: string): Promise<Pool | undefined> {
    const known = this.current.get(name);
    if (known) return known;
    const loading = install(name, this.site).then((installed) => {
      const pool = installed && new Pool(installed);
      if (pool) this.pools.push(pool);
      return pool;
    });
    loading.catch(() => this.current.delete(name));
    this.current.set(name, loading);
    return loading;
  }
}

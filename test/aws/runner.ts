// Runs checks in their order, and goes on past one that fails.

export interface Check {
  name: string;
  /** Those that must have passed. */
  after?: string[];
  /** May give a sentence for the report. */
  run(): Promise<unknown>;
}

/** `refuted` is no failure of Slipway: it works, but AWS does not behave as the model has it. */
export type Status = 'passed' | 'failed' | 'refuted' | 'not run';

export interface Result {
  name: string;
  status: Status;
  seconds: number;
  detail: string;
}

/** Thrown by a check that neither passed nor failed. */
export class Verdict extends Error {
  constructor(
    readonly status: Status,
    message: string,
  ) {
    super(message);
  }
}

async function outcomeOf(check: Check, results: Result[]): Promise<Pick<Result, 'status' | 'detail'>> {
  const missing = check.after?.find((name) => !results.some((each) => each.name === name && each.status === 'passed'));
  if (missing) return { status: 'not run', detail: `It needs the check ${missing} to pass.` };
  try {
    const said = await check.run();
    return { status: 'passed', detail: typeof said === 'string' ? said : '' };
  } catch (error) {
    return { status: error instanceof Verdict ? error.status : 'failed', detail: error.message };
  }
}

export async function runChecks(checks: Check[], afterEach: (results: Result[]) => unknown) {
  const results: Result[] = [];
  for (const check of checks) {
    const began = Date.now();
    const outcome = await outcomeOf(check, results);
    results.push({ name: check.name, seconds: (Date.now() - began) / 1000, ...outcome });
    await afterEach(results);
  }
  return results;
}

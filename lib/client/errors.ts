import type { Problem } from '../api/schemas';
import type { ErrorCode } from '../error-codes';

/** The API answered with an error, or did not answer: `status` is then 0. */
export class ApiError extends Error {
  override readonly name: string = 'ApiError';
  readonly status: number;
  /** One of those in docs/errors.md. It is a string, since the stack may be of a later release than the client. */
  readonly code: string;
  readonly hint: string | undefined;
  readonly errors: NonNullable<Problem['errors']>;

  constructor(problem: Omit<Problem, 'type' | 'title'>, options?: ErrorOptions) {
    super(problem.detail, options);
    this.status = problem.status;
    this.code = problem.code;
    this.hint = problem.hint;
    this.errors = problem.errors ?? [];
  }

  /** The same request may work later. */
  get transient(): boolean {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

/** Reads our own problems, and also what API Gateway or a proxy says in their place. */
export function errorOfReply(status: number, text: string): ApiError {
  const body = jsonObject(text);
  if (typeof body.code === 'string' && typeof body.detail === 'string') {
    return new ApiError({ ...(body as Problem), status });
  }
  const said = String(body.detail ?? body.message ?? body.Message ?? text.slice(0, 300));
  if (status === 401 || status === 403) {
    return new ApiError({
      status,
      code: 'Forbidden' satisfies ErrorCode,
      detail: `API Gateway refused the request: ${said}`,
      hint: "Check your AWS credentials, and that they have the stack's viewer or operator policy.",
    });
  }
  // How API Gateway says that Lambda did not take the request: the first for throttling, the second for its permission.
  if (status >= 500 && (body.title === 'INTEGRATION_FAILURE' || body.title === 'API_CONFIGURATION_ERROR')) {
    const throttled = "The account's Lambda concurrency is probably used up. Try again, or raise the quota L-B99A9384.";
    return new ApiError({
      status,
      code: 'Busy' satisfies ErrorCode,
      detail: `API Gateway could not start the API's function (${body.title}).`,
      hint:
        body.title === 'INTEGRATION_FAILURE'
          ? throttled
          : 'A deploy may be under way. If this lasts, check that the function exists and that the API may invoke it.',
    });
  }
  return new ApiError({ status, code: `Http${status}`, detail: `The API answered ${status}: ${said}` });
}

function jsonObject(text: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(text) };
  } catch {
    return {};
  }
}

// Errors as application/problem+json (RFC 9457). Light enough for every function behind the API to use.

import { STATUS_CODES } from 'node:http';
import type { APIGatewayProxyResult } from 'aws-lambda';
import { errorName, isThrottling, isTransient } from '../aws/errors';
import type { ErrorCode } from '../error-codes';
import { Failure, Refusal } from '../failure';
import type { Problem } from './schemas';

export function jsonResponse(
  status: number,
  value: unknown,
  headers: Record<string, string> = {},
): APIGatewayProxyResult {
  return {
    statusCode: status,
    headers: { 'content-type': 'application/json', 'cache-control': 'no-store', ...headers },
    body: JSON.stringify(value),
  };
}

function problemOf(error: unknown): Omit<Problem, 'type' | 'title'> & { code: ErrorCode } {
  if (error instanceof Failure) {
    const { status, problems } = error instanceof Refusal ? error : { status: 500, problems: [] };
    const errors = problems.length > 0 ? problems : undefined;
    return { status, code: error.code, detail: error.message, hint: error.hint, errors };
  }
  if (isThrottling(error) || isTransient(error)) {
    const detail = `AWS answered ${errorName(error)}.`;
    return { status: 503, code: 'Unavailable', detail, hint: 'Send the request again in a moment.' };
  }
  // An unforeseen message may quote anything, so only the log gets it.
  const detail = `The request failed with ${errorName(error)}.`;
  return { status: 500, code: 'InternalError', detail, hint: "The function's log has the cause." };
}

export function problemResponse(error: unknown): APIGatewayProxyResult {
  const problem = problemOf(error);
  const body: Problem = { type: 'about:blank', title: STATUS_CODES[problem.status] ?? 'Error', ...problem };
  return jsonResponse(problem.status, body, { 'content-type': 'application/problem+json' });
}

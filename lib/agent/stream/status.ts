import type { StreamPosition, StreamStatus } from '../../protocol/reports';
import { redact } from '../../redact';

/** `since` is when the job could first have run, in milliseconds since 1970. One that never has falls behind from then. */
export function streamStatus(noted: StreamPosition | undefined, generation: number, since: number): StreamStatus {
  const position = noted?.generation === generation ? noted : undefined;
  const caughtUpAt = Math.max(since, position ? Date.parse(position.until) : 0);
  const told = (problem?: string): string | undefined => problem && redact(problem).slice(0, 1_000);
  return {
    behindSeconds: Math.max(0, Math.round((Date.now() - caughtUpAt) / 1000)),
    position: position && { ...position, problem: told(position.problem), copyProblem: told(position.copyProblem) },
  };
}

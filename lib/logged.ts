import type { Context } from 'aws-lambda';
import { log } from './log';

/** Gives each invocation's log lines its own request id, and none of the last one's cluster and operation ids. */
export function logged<Event, Result>(
  handle: (event: Event) => Promise<Result>,
): (event: Event, context: Context) => Promise<Result> {
  return (event, context) => {
    log.resetKeys();
    log.addContext(context);
    return handle(event);
  };
}

// What the clients know of the invocation that they serve. Lambda runs one at a time in a process.

let state: string | undefined;
let throttled: Record<string, number> = {};

/** From now on calls have this state's name in their user agent, where CloudTrail shows it. */
export function beginInvocation(stateName: string): void {
  state = stateName.replace(/\W+/g, '-');
  throttled = {};
}

export const userAgentSuffix = (): string => (state ? ` slipway-state/${state}` : '');

export function countThrottled(command: string): void {
  const call = command.replace(/Command$/, '');
  throttled[call] = (throttled[call] ?? 0) + 1;
}

/** How often AWS has throttled each call in this invocation, whether or not a retry then got through. */
export function throttledCalls(): Record<string, number> | undefined {
  return Object.keys(throttled).length > 0 ? throttled : undefined;
}

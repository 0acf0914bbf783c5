// Most calls differ from an earlier one only in what no policy looks at. Each shape is judged once.
import type { Check, Principal } from './check';
import type { Evidence } from './evidence';

const UNIQUE = [
  /[0-9a-f]{64}/g,
  /\d{8}T\d{9}Z/g,
  /(?<=\/(commands|results)\/)[^"]+/g,
  /(?<=:execution:[^:"]+:)[^"]+/g,
  /(?<=:change\/)[^"]+/g,
];
const EC2_ID = /(?<=\/[a-z]+-)[0-9a-f]{8,}/g;

export function shapesOf({ calls, functions }: Evidence): (principal: Principal, check: Check) => string {
  const ids = calls.flatMap(({ params }) => /^(?:records|clusters)\/([a-z0-9-]+)/.exec(String(params.Key))?.[1] ?? []);
  const clusterId = new RegExp([...new Set(ids)].sort((a, b) => b.length - a.length).join('|') || '$^', 'g');
  const conditions = JSON.stringify(functions).toLowerCase();
  const without = (patterns: RegExp[], value: unknown): string =>
    patterns.reduce((text, pattern) => text.replace(pattern, ''), JSON.stringify(value));

  return ({ name, policies, boundary, sessionPolicy, context: caller }, check) => {
    // A machine's policies name its cluster and its instance, and may change during a test.
    if (caller) return without(UNIQUE, [name, policies, boundary, caller, check]);
    if (sessionPolicy) return without([EC2_ID], [name, sessionPolicy, check]);
    const read = Object.entries(check.context ?? {}).filter(([key]) => conditions.includes(`"${key.toLowerCase()}"`));
    return JSON.stringify([name, check.action, without([...UNIQUE, clusterId, EC2_ID], check.resource), read]);
  };
}

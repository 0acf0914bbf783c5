export interface Statement {
  Sid?: string;
  Effect: 'Allow' | 'Deny';
  Principal?: Record<string, string>;
  Action?: string | string[];
  NotAction?: string | string[];
  Resource?: string | string[];
  NotResource?: string | string[];
  /** Operator, then key, then value. */
  Condition?: Record<string, Record<string, string | string[]>>;
}

export interface PolicyDocument {
  Version: '2012-10-17';
  Statement: Statement[];
}

export function policyDocument(statements: Statement[]): PolicyDocument {
  return { Version: '2012-10-17', Statement: statements };
}

export function allow(
  Action: string[],
  Resource: string | string[] = '*',
  Condition?: Statement['Condition'],
): Statement {
  return { Effect: 'Allow', Action, Resource, ...(Condition && { Condition }) };
}

/** `names` are separated by white space. */
export function actions(service: string, names: string): string[] {
  return names
    .trim()
    .split(/\s+/)
    .map((name) => `${service}:${name}`);
}

/** IAM fills this in from the request. */
export function policyVariable(key: string): string {
  return `\${${key}}`;
}

/** JSON with sorted keys: DynamoDB returns a map's keys in any order. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, each: unknown) =>
    each && typeof each === 'object' && !Array.isArray(each)
      ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1)))
      : each,
  );
}

/** IAM returns a document URL-encoded, and may turn a list of one into its item. */
export function samePolicy(wanted: PolicyDocument | undefined, returned: string | undefined): boolean {
  if (!wanted || !returned) return !wanted && !returned;
  const normal = (json: string): string =>
    canonicalJson(JSON.parse(json, (_key, each) => (Array.isArray(each) && each.length === 1 ? each[0] : each)));
  const text = returned.trimStart().startsWith('{') ? returned : decodeURIComponent(returned);
  return normal(text) === normal(JSON.stringify(wanted));
}

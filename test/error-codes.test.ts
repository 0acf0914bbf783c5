import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Stack } from 'aws-cdk-lib';
import { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import { INTERRUPTED } from '../lib/engine/errors';
import { ERROR_GROUPS } from '../lib/error-codes';
import { invoke } from '../statemachines/shared/states';

const root = join(__dirname, '..');
const codes = ERROR_GROUPS.flatMap((group) => Object.keys(group.codes));

function sources(ending: RegExp): string {
  return ['lib', 'local-cloud']
    .flatMap((top) => readdirSync(join(root, top), { recursive: true }).map((path) => `${top}/${path}`))
    .filter(
      (path) => ending.test(path) && path !== 'lib/error-codes.ts' && !/^local-cloud\/(rules|endpoint)/.test(path),
    )
    .map((path) => readFileSync(join(root, path), 'utf8'))
    .join('\n');
}

test('each code is listed once, in PascalCase, with one sentence', () => {
  expect(codes.filter((code, index) => codes.indexOf(code) !== index || !/^[A-Z][A-Za-z]+$/.test(code))).toEqual([]);
  const meanings = ERROR_GROUPS.flatMap((group) => Object.values(group.codes));
  expect(meanings.filter((meaning) => !meaning.endsWith('.') || meaning.includes('. '))).toEqual([]);
});

test('each code is given somewhere', () => {
  // Looking for a code does not give it, and AWS has errors of the same names.
  const giving = sources(/\.tsx?$/).replace(/[!=]== '\w+'|isError\([^)]*\)|new Set<ErrorCode>\([^)]*\)/g, '');
  expect(codes.filter((code) => !giving.includes(`'${code}'`))).toEqual([]);
});

test("the codes in the machines' shell scripts, which the compiler cannot see, are listed", () => {
  const given = [...sources(/\.sh$/).matchAll(/"code\\?":\\?"(\w+)/g)].map(([, code]) => code);
  expect(given).toContain('DownloadFailed');
  expect(codes).toEqual(expect.arrayContaining(given));
});

test('no code is an error name that a state retries', () => {
  const stack = new Stack();
  const handler = LambdaFunction.fromFunctionName(stack, 'Handler', 'handler');
  const { Retry } = invoke(stack, handler, 'State').toStateJson() as { Retry: { ErrorEquals: string[] }[] };
  const retried = Retry.flatMap(({ ErrorEquals }) => ErrorEquals);
  expect(retried).toContain(INTERRUPTED);
  // `States.ALL` and `States.TaskFailed` would match every code.
  expect(retried.filter((name) => codes.includes(name) || name.startsWith('States.'))).toEqual([]);
});

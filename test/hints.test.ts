import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { completeCommand, completeHint, withCommands } from '../lib/hints';
import { packageRoot } from '../lib/package-root';
import { commandsIn, usageErrorOf } from './support/hints';

const place = { cluster: 'demo', flags: ' --local' };

test.each([
  ['slipway diagnose', 'slipway diagnose demo --local'],
  ['slipway backups NAME', 'slipway backups demo --local'],
  ['slipway roll --update-image', 'slipway roll demo --update-image --local'],
  ['slipway delete other --yes', 'slipway delete other --yes --local'],
  ['slipway apply', 'slipway apply -f FILE --local'],
  ['slipway restore --at latest', 'slipway restore demo --at latest --local'],
  ['slipway restore', 'slipway restore demo --backup ID --local'],
  ['slipway get demo --spec | slipway apply -f -', 'slipway get demo --spec --local | slipway apply -f - --local'],
  ['slipway local up', 'slipway local up'],
  ['slipway --help', 'slipway --help'],
])('`%s` is shown as `%s`, however often it is completed', (written, shown) => {
  expect(completeCommand(written, place)).toBe(shown);
  expect(completeCommand(shown, place)).toBe(shown);
  expect(usageErrorOf(shown)).toBeUndefined();
});

test('a hint to deploy names the stack that refused, and not the default one', () => {
  expect(completeCommand('slipway deploy --allowed-buckets', { flags: ' --stack prod --region eu-west-1' })).toBe(
    'slipway deploy --allowed-buckets ARN --stack prod --region eu-west-1',
  );
});

test("a hint that both the first release's agent and a stage wrote points to diagnose once", () => {
  const hint = "Run `slipway diagnose` for the machine's logs. `slipway diagnose demo` gathers its logs.";
  expect(completeHint(hint, { cluster: 'demo' })).toBe('`slipway diagnose demo` gathers its logs.');
});

test("other programs' commands are left alone", () => {
  const text = 'Run `aws kms enable-key`, or set `backup.enabled`.';
  expect(withCommands(text, place)).toBe(text);
});

test('every command that a message of the stack or of the agent names is one that the CLI takes', () => {
  const folders = ['access', 'addons', 'agent', 'api', 'engine', 'inspect', 'operations', 'protocol', 'resources'];
  const written = [...folders, 'stages'].flatMap((folder) => {
    const root = join(packageRoot(), 'lib', folder);
    return readdirSync(root, { recursive: true, encoding: 'utf8' })
      .filter((file) => file.endsWith('.ts'))
      .flatMap((file) => readFileSync(join(root, file), 'utf8').split('\n'))
      .filter((line) => !/^\s*(\/\/|\/?\*)/.test(line))
      .flatMap((line) => commandsIn(line.replaceAll('\\`', '`').replace(/\$\{[^}]*\}/g, 'x')))
      .map((line) => line.replace('--keys x', '--keys all'))
      .filter((line) => /^slipway [a-z-]{2,}( |$)/.test(line));
  });
  expect(written.length).toBeGreaterThan(50);
  expect(usageErrorOf('slipway diagnose')).toMatch(/missing required argument/);
  expect([...new Set(written)].flatMap((line) => usageErrorOf(completeCommand(line, place)) ?? [])).toEqual([]);
});

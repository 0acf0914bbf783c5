import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

function lint(files: Record<string, string>): { status: number | null; stderr: string } {
  const root = mkdtempSync(join(tmpdir(), 'slipway-layout-'));
  try {
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), text);
    }
    return spawnSync(process.execPath, [join(__dirname, '../scripts/layout.mjs'), root], { encoding: 'utf8' });
  } finally {
    rmSync(root, { recursive: true });
  }
}

test('imports that go down the layers pass', () => {
  const files = { 'lib/api/a.ts': "import '../spec';", 'lib/spec/index.ts': "import '../log';", 'lib/log.ts': '' };
  expect(lint(files)).toMatchObject({ status: 0, stderr: '' });
});

test.each([
  "import { b } from '../api/b';",
  "import type { B } from '../api/b';",
  "export * from '../api/b';",
  "const load = () => import('../api/b');",
  "type B = import('../api/b').B;",
])('an upward import is refused: %s', (line) => {
  expect(lint({ 'lib/spec/a.ts': line, 'lib/api/b.ts': '' })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('lib/spec/a.ts imports lib/api/b.ts: lib/api is above lib/spec.'),
  });
});

test.each<[string, Record<string, string>, string]>([
  [
    'a cycle between a folder and its subfolder',
    { 'lib/cli/a.ts': "import './sub/b';", 'lib/cli/sub/b.ts': "import type { C } from '../c';", 'lib/cli/c.ts': '' },
    'A cycle of folders:\n  lib/cli/a.ts imports lib/cli/sub/b.ts\n  lib/cli/sub/b.ts imports lib/cli/c.ts',
  ],
  ['a cycle of files', { 'lib/a.ts': "import './b';", 'lib/b.ts': "import './a';" }, 'A cycle of files:'],
  ['a folder that is not listed', { 'lib/new/a.ts': '' }, 'lib/new/a.ts is in no layer'],
  ['Node.js in the page', { 'lib/ui/page/a.tsx': "import 'node:fs'; const a = <p />;" }, 'the page runs in a browser'],
])('%s is refused', (_, files, message) => {
  expect(lint(files)).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
});

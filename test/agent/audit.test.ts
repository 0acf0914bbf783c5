// From the API server's files to CloudWatch's batches.
import { appendFileSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { batchesOf } from '../../lib/agent/audit/events';
import { readOn } from '../../lib/agent/audit/reader';
import { Files } from '../../lib/agent/base/files';
import { paths } from '../../lib/agent/base/paths';

const NOW = Date.parse('2026-03-01T12:00:00Z');
const DAY_MS = 86_400_000;

test("batches hold all of every line, and keep to PutLogEvents' limits", () => {
  const line = fc
    .tuple(
      fc.integer({ min: -20 * DAY_MS, max: DAY_MS }),
      fc.constantFrom('a', 'é', '😀'),
      fc.constantFrom(0, 900, 300_000),
    )
    .map(([offset, letter, length]) =>
      JSON.stringify({ body: letter.repeat(length), stageTimestamp: new Date(NOW + offset) }),
    );
  const holds = (lines: string[]) => {
    const batches = batchesOf(lines, NOW);
    const text = batches
      .flat()
      .map(({ message }) => message)
      .join('');
    expect([text.length, lines.every((each) => text.includes(each))]).toEqual([lines.join('').length, true]);
    for (const batch of batches) {
      const times = batch.map(({ timestamp }) => timestamp);
      expect(times).toEqual(times.toSorted((a, b) => a - b));
      expect(times[0] > NOW - DAY_MS && times.at(-1) <= NOW).toBe(true);
      expect(batch.reduce((sum, { message }) => sum + Buffer.byteLength(message) + 26, 0)).toBeLessThanOrEqual(2 ** 20);
    }
  };
  fc.assert(fc.property(fc.array(line, { maxLength: 6 }), holds), { seed: 1, numRuns: 15 });
  expect(batchesOf([...Array(10_001).fill('{}'), ''], NOW).map(({ length }) => length)).toEqual([10_000, 1]);
});

test('each line is shipped once, across a half-written line, a renamed file and a failed call', async () => {
  const root = mkdtempSync(join(tmpdir(), 'slipway-audit-'));
  const files = new Files(root);
  const inFolder = (name: string) => files.path(`${paths.auditLogs}/${name}`);
  const shipped: string[] = [];
  const ship = () => readOn(files, async (lines) => void shipped.push(...lines.filter(Boolean)));
  try {
    await ship();
    mkdirSync(inFolder(''), { recursive: true });
    appendFileSync(inFolder('audit.log'), 'one\ntw');
    await ship();
    expect(shipped).toEqual(['one']);

    appendFileSync(inFolder('audit.log'), 'o\n');
    renameSync(inFolder('audit.log'), inFolder('audit-2026-03-01T12-00-00.000.log'));
    appendFileSync(inFolder('audit.log'), 'three, which is longer\n');
    await expect(readOn(files, () => Promise.reject(new Error('denied')))).rejects.toThrow('denied');
    await ship();
    await ship();
    expect(shipped).toEqual(['one', 'two', 'three, which is longer']);
  } finally {
    rmSync(root, { recursive: true });
  }
});

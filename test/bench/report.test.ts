import { readFileSync } from 'node:fs';
import { XMLValidator } from 'fast-xml-parser';
import { schedule } from '../../bench/harness/graph';
import { median } from '../../bench/harness/part';
import { withFigures } from '../../bench/harness/report';
import { timelineSvg } from '../../bench/harness/timeline';

const conditions = { seeds: [1], timeScale: 3, small: false, load: { before: 0, highest: 1 }, minutes: 1 };

test('a median is the middle value, or halfway between the two', () => {
  expect([median([10, 9, 100]), median([4, 1, 2, 3])]).toEqual([10, 2.5]);
});

test('new figures replace the old ones, with their label, and leave the method', () => {
  const page = readFileSync('docs/performance.md', 'utf8');
  const first = withFigures(page, [{ measure: 'Old', result: '1', target: '2', met: true }], conditions);
  const second = withFigures(first, [{ measure: 'New', result: '3', target: '2', met: false }], conditions);
  expect(second).toContain('| New | 3 | 2 | missed |');
  expect(second).toContain('**Modelled, not measured on AWS.**');
  expect(second).not.toContain('| Old |');
  expect(second.slice(second.indexOf('## Running it'))).toBe(page.slice(page.indexOf('## Running it')));
});

test('the timeline is well-formed, with a row for each stage in the order of their ends', () => {
  const tasks = {
    a: { stage: 'Slow & last', startedAt: 0, endedAt: 90 },
    b: { stage: 'Quick', startedAt: 1, endedAt: 2 },
    c: { stage: 'Slow & last', startedAt: 0, endedAt: 1 },
  };
  const limit = schedule([{ name: 'NAT', seconds: 80, after: [] }]);
  const svg = timelineSvg({ seed: 1, operation: { tasks }, limit });
  expect(XMLValidator.validate(svg)).toBe(true);
  expect(svg.match(/Quick|Slow &amp; last|limit: \d+ s/g)).toEqual(['Quick', 'Slow &amp; last', 'limit: 80 s']);
});

import { Progress } from '../../lib/cli/progress';
import { operationOf } from '../support/stub-api';

const startedAt = '2026-01-01T00:00:00Z';
const waiting = (waitingFor) => ({ name: 'Network', status: 'running', startedAt, waitingFor });
const done = { name: 'Network', status: 'succeeded', startedAt, endedAt: '2026-01-01T00:01:40Z' };

function writes(screen, ...polls) {
  const written = [];
  const progress = new Progress({ ...screen, write: (text) => written.push(text) });
  for (const steps of polls) progress.show(operationOf({ steps }));
  return written;
}

beforeAll(() => {
  process.env.TERM = 'xterm';
  jest.useFakeTimers({ now: Date.parse(startedAt) + 7000 });
});

test('a pipe gets one plain line for each change', () => {
  expect(writes({}, [waiting('a')], [waiting('a')], [waiting('b\nc')], [done], [done])).toEqual([
    'Network: waiting for a\n',
    'Network: waiting for b c\n',
    'Network: done after 1m40s\n',
  ]);
});

test('a terminal gets running steps redrawn within its width, and ended ones once', () => {
  expect(writes({ isTTY: true, columns: 40 }, [waiting('x'.repeat(99))], [done], [done])).toEqual([
    '…     7s  Network  waiting for xxxxxxxx\n',
    '\x1b[1A\r\x1b[J✓  1m40s  Network\n',
  ]);
});

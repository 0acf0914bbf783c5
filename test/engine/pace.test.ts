import { secondsUntilNextPoll } from '../../lib/engine/pace';

const task = (startedAt, nextLookAt?) => ({ label: '', stage: '', after: [], looks: 1, startedAt, nextLookAt });

test.each([
  ['a lone task is polled when it asks', [task(0, 103)], 3],
  ['polls that fall close together share an invocation', [task(0, 101), task(0, 103)], 3],
  ['a poll is not put off for one that is far away', [task(0, 101), task(0, 104)], 1],
  ['nor is that of a task which has just begun', [task(98, 101), task(0, 103)], 1],
  ['nor that of a task which sets no time', [task(0), task(0, 104)], 3],
  ['an overdue poll waits the least that a Wait state can', [task(0, 90)], 1],
  ['so does an invocation with no task', [], 1],
])('%s', (_title, tasks, seconds) => {
  expect(secondsUntilNextPoll(tasks, 100)).toBe(seconds);
});

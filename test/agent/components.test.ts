import { utimesSync } from 'node:fs';
import { Files } from '../../lib/agent/base/files';
import { runProgram } from '../../lib/agent/base/program';
import { isOwnFault, lastWords } from '../../lib/agent/components/exits';
import { keepsExitingWith } from '../../lib/agent/components/health';
import { readStaticPod } from '../../lib/agent/linux/pod-logs';
import { temporaryFolder } from './fixtures';

const INFO = 'I1231 10:00:00.000001       1 server.go:150] Version: v1.34.3';

test.each([
  [
    'a flag that it does not know',
    `Error: unknown flag: --event-tll\nUsage:\n  kube-apiserver [flags]`,
    'Error: unknown flag: --event-tll',
    true,
  ],
  [
    'a value that it refuses',
    `${INFO}\nE1231 10:00:01.000001       1 run.go:72] "command failed" err="bad level"\n`,
    '"command failed" err="bad level"',
    true,
  ],
  ['a panic', `${INFO}\npanic: no such gate\n\ngoroutine 1 [running]:\nmain.main()\n`, 'panic: no such gate', true],
  ['nothing at all', '', 'it printed nothing', true],
  [
    'a password',
    'Error: invalid argument "https://ann:hush-hush@example.com"',
    'Error: invalid argument "https://ann:[removed]@example.com"',
    true,
  ],
  [
    'a lost lease',
    `${INFO}\nE1231 10:00:01.000001       1 server.go:310] "Leaderelection lost"\n`,
    '"Leaderelection lost"',
    false,
  ],
  [
    'an etcd that is away',
    'F1231 10:00:20.000001       1 instance.go:232] Error creating leases: context deadline exceeded',
    'Error creating leases: context deadline exceeded',
    false,
  ],
])('a component that exits over %s is quoted, and blamed only for its own fault', (_, output, words, blamed) => {
  expect([lastWords(output), isOwnFault(lastWords(output))]).toEqual([words, blamed]);
});

test('only short runs, more than once and of late, count as a component that keeps exiting', () => {
  const pod = (restarts, seconds, minutesAgo = 5) => ({
    id: 'a',
    restarts,
    startedAt: Date.now() - minutesAgo * 60_000,
    lastExit: { startedAt: 0, endedAt: seconds * 1000, output: 'Error: no' },
  });
  expect([pod(2, 1), pod(1, 1), pod(9, 3600), pod(2, 1, 60), undefined].map(keepsExitingWith)).toEqual([
    'Error: no',
    undefined,
    undefined,
    undefined,
    undefined,
  ]);
});

test("the kubelet's log files tell which pod is the newest, and how its last run ended", async () => {
  const files = new Files(temporaryFolder());
  const read = () => readStaticPod({ files, run: runProgram, architecture: 'amd64' }, 'kube-scheduler');
  const log = async (pod, number, line, second) => {
    const path = `/var/log/pods/kube-system_${pod}/kube-scheduler/${number}.log`;
    await files.write(path, `2026-12-31T10:00:00.000000001Z stderr F ${line}\n`);
    utimesSync(files.path(path), second, second);
  };
  expect(await read()).toBeUndefined();

  await log('kube-scheduler-i-1_old', 4, INFO, 100);
  await log('kube-scheduler-extender-abc_other', 0, INFO, 900);
  expect(await read()).toEqual({
    id: 'kube-system_kube-scheduler-i-1_old',
    restarts: 4,
    startedAt: expect.any(Number),
  });

  await log('kube-scheduler-i-1_new', 0, 'Error: unknown flag: --x', 200);
  await log('kube-scheduler-i-1_new', 1, INFO, 201);
  expect(await read()).toMatchObject({
    id: 'kube-system_kube-scheduler-i-1_new',
    restarts: 1,
    lastExit: { endedAt: 200_000, output: 'Error: unknown flag: --x\n' },
  });
});

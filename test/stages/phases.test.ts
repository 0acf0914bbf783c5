import { done, pending } from '../../lib/resources/shared/resource';
import { inPhases } from '../../lib/stages/shared/phases';

/** One poll of a task with these phases, of which `waits` is not done yet. Gives the phases that were polled. */
async function poll(memo, names: string[], waits?: string) {
  const polled = [];
  const phases = names.map((name) => ({
    name,
    doing: name,
    async poll() {
      polled.push(name);
      return name === waits ? pending(name) : done;
    },
  }));
  await inPhases({ memo, progressed() {}, report() {} }, 'workers', 'web', phases);
  return polled;
}

const PHASES = ['standby', 'replacements', 'drain', 'terminate', 'whole'];
const LONGER = ['taint', ...PHASES];

test('a roll goes on at the same phase after a release has added one before it, and then starts afresh', async () => {
  const memo = {};
  expect(await poll(memo, PHASES, 'terminate')).toEqual(PHASES.slice(0, 4));
  expect(await poll(memo, LONGER)).toEqual(['terminate', 'whole']);
  expect(await poll(memo, LONGER)).toEqual(LONGER);
});

test('so does one that the first release began, which stored a position', async () => {
  expect(await poll({ part: 2 }, LONGER)).toEqual(['drain', 'terminate', 'whole']);
});

test('a phase that is not known skips nothing', async () => {
  await expect(poll({ part: 'detach' }, PHASES)).rejects.toThrow('"detach"');
});

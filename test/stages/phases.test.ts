import { done, pending } from '../../lib/resources/shared/resource';
import { inSequence } from '../../lib/stages/shared/phases';

/** One look at a sequence of these parts, of which `waits` is not done yet. Gives the parts that were looked at. */
async function look(memo, names: string[], waits?: string) {
  const looked = [];
  const part = (name) => async () => {
    looked.push(name);
    return name === waits ? pending(name) : done;
  };
  const parts = Object.fromEntries(names.map((name) => [name, part(name)]));
  await inSequence({ memo, progressed() {} }, 'workers', parts);
  return looked;
}

const PARTS = ['standby', 'replacements', 'drain', 'terminate', 'whole'];
const LONGER = ['taint', ...PARTS];

test('a roll goes on at the same part after a release has added one before it, and then starts afresh', async () => {
  const memo = {};
  expect(await look(memo, PARTS, 'terminate')).toEqual(PARTS.slice(0, 4));
  expect(await look(memo, LONGER)).toEqual(['terminate', 'whole']);
  expect(await look(memo, LONGER)).toEqual(LONGER);
});

test('so does one that the first release began, which stored a position', async () => {
  expect(await look({ part: 2 }, LONGER)).toEqual(['drain', 'terminate', 'whole']);
});

test('a part that is not known skips nothing', async () => {
  await expect(look({ part: 'detach' }, PARTS)).rejects.toThrow('"detach"');
});

import { Missing } from '../../lib/failure';
import { done, pending } from '../../lib/resources/shared/resource';
import { drive, recordOf } from '../support/resources';

/** Runs one task, whose polls answer in turn: `-` misses its object, `w` waits, and then it is done. */
function polling(answers: string) {
  const left = [...answers];
  const poll = async () => {
    const answer = left.shift();
    if (answer === '-') throw new Missing('PkiLost', 'The keys have gone.', 'Put them back.');
    return answer ? pending('something else', 1) : done;
  };
  const stage = { name: 'Identity', permissions: () => [], tasks: () => [{ key: 'pki', label: 'keys', poll }] };
  return drive(stage, recordOf(), { secondMs: 0 });
}

test('an object that is missed now and then is a wait', async () => {
  const { tasks } = await polling('---w---');
  expect(tasks).toMatchObject({ pki: { looks: 8, endedAt: expect.any(Number) } });
});

test('one that stays missing fails its task, with its own cause', async () => {
  await expect(polling('----')).rejects.toMatchObject({ code: 'PkiLost', hint: 'Put them back.' });
});

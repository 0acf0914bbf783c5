import { Missing } from '../../lib/failure';
import { done, pending } from '../../lib/resources/shared/resource';
import { drive, recordOf } from '../support/resources';

/** Runs one task, whose looks answer in turn: `-` misses its object, `w` waits, and then it is done. */
function lookingAt(answers: string) {
  const left = [...answers];
  const look = async () => {
    const answer = left.shift();
    if (answer === '-') throw new Missing('PkiLost', 'The keys have gone.', 'Put them back.');
    return answer ? pending('something else', 1) : done;
  };
  const stage = { name: 'Identity', after: [], tasks: () => [{ key: 'pki', label: 'keys', look }] };
  return drive({ stages: [stage] }, recordOf(), { secondMs: 0 });
}

test('an object that is missed now and then is a wait', async () => {
  expect((await lookingAt('---w---')).steps).toMatchObject([{ status: 'succeeded' }]);
});

test('one that stays missing fails its task, with its own cause', async () => {
  await expect(lookingAt('----')).rejects.toMatchObject({ code: 'PkiLost', hint: 'Put them back.' });
});

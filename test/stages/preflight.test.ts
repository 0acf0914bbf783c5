import { preflight } from '../../lib/stages/preflight';
import { recordOf } from '../support/resources';

/** A restore was cancelled after it had raised the generation. */
const record = recordOf({}, { generation: 2, lifecycle: { kubernetes: { generation: 1 } } });
const keysOf = (operation) => preflight.tasks({ record, operation, work: {} }).map(({ key }) => key);

test('an apply first looks at an unfinished restore', () => {
  expect(keysOf({})).toEqual(['undo-restore', 'preflight']);
});

test('one that the first release let pass, and that is finishing the restore, does not undo it half-way', () => {
  expect(keysOf({ committed: true })).toEqual(['preflight']);
});

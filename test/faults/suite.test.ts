// The suite's own parts, without a cloud.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { contracts } from '../../lib/api/contracts';
import { routes } from '../../lib/api/routes';
import { operation } from '../../lib/api/schemas';
import { OPERATION_KINDS } from '../../lib/store/table/records';
import { FAULTS } from './faults';
import { SCENARIOS } from './operations';
import { ROUTES } from './requests';
import { type Step, search } from './sequences';
import { Batches, sweepMissedStatus } from './strikes';

test('every kind of operation has a scenario', () => {
  expect(new Set(SCENARIOS.map(({ kind }) => kind))).toEqual(new Set(OPERATION_KINDS));
});

test('every route that starts an operation is taken by a scenario', () => {
  const starting = Object.entries(contracts).filter(([, { status, answer }]) => status === 202 && answer === operation);
  const taken = SCENARIOS.flatMap(({ send }) => ROUTES[send]?.join(' ') ?? []);
  expect(new Set(taken)).toEqual(new Set(starting.map(([name]) => `${routes[name].method} ${routes[name].path}`)));
});

test('the observer imports none of the product, but for the local cloud', () => {
  const folder = join(__dirname, 'observer');
  const imports = readdirSync(folder).flatMap(
    (file) =>
      readFileSync(join(folder, file), 'utf8').match(/(?<=from '[./]+)(lib|local-cloud|statemachines)\/[^']+/g) ?? [],
  );
  expect(imports).toEqual(['local-cloud/machines/modelled/data']);
});

describe('batches', () => {
  const call = (service, action) => ({ caller: 'Slipway-apply', service, action, params: {} });
  const LOGGED = { throttling: 'before', '500': 'before', 'lost reply': 'after', death: 'crash', empty: 'empty' };

  /** Plays every batch on a run that repeats each struck call, or ends at an empty answer that `stops` it. */
  function strikeAll(calm, run, stops = (_call) => false) {
    const batches = new Batches(calm);
    const met = [];
    for (let batch = batches.next(); batch; batch = batches.next()) {
      const log = [];
      const cutShort = run.some((each, index) => {
        const skip = run.slice(0, index).filter(({ action }) => action === each.action).length;
        const faults = batch.filter((aim) => aim.action === each.action && aim.skip === skip).map(({ fault }) => fault);
        met.push(...faults.map((fault) => `${each.action} ${skip} ${fault}`));
        log.push(...faults.map((fault) => ({ ...each, fault: LOGGED[fault], status: fault === '500' ? 500 : 400 })));
        log.push(each);
        return faults.includes('empty') && stops(each);
      });
      batches.note(batch, log, cutShort);
    }
    return { met, missed: batches.missed };
  }

  test('each call meets each error once, and each read an empty answer, even behind one that stops the run', () => {
    const calm = [...Array(4).fill(call('ec2', 'DescribeImages')), ...Array(9).fill(call('ec2', 'DescribeVpcs'))];
    const { met, missed } = strikeAll(calm, calm, ({ action }) => action === 'DescribeImages');
    const places = calm.map(({ action }, index) => `${action} ${index < 4 ? index : index - 4}`);
    const wanted = ['throttling', '500', 'lost reply', 'empty'].flatMap((fault) =>
      places.map((at) => `${at} ${fault}`),
    );
    expect(met.filter((each) => !each.endsWith('death')).sort()).toEqual(wanted.sort());
    expect(met.filter((each) => each.endsWith('death'))).toHaveLength(2);
    expect(missed).toEqual([]);
  });

  test('a call that does not come again is reported, and a consistent read of the table is never empty', () => {
    const { missed } = strikeAll([call('dynamodb', 'GetItem')], []);
    expect(missed.map((each) => each.replace('Slipway-apply dynamodb:GetItem ', ''))).toEqual(FAULTS.toSorted());
  });
});

test("a sweep has missed a member's status only if all its tries to read that one were struck", () => {
  const read = (member, fault?) => ({ caller: 'Slipway-sweep', params: { Key: `c/members/status/${member}` }, fault });
  const struck = (times) => Array(times).fill(read('one', 'after'));
  expect(sweepMissedStatus([...struck(2), read('two'), ...struck(2)])).toBe(true);
  expect(sweepMissedStatus([...struck(3), read('two', 'after')])).toBe(false);
  expect(sweepMissedStatus([...struck(3), read('one'), ...struck(1)])).toBe(false);
});

test.each([1, 2, 3])(
  'a failing sequence shrinks to the steps that matter, and can be replayed (seed %i)',
  async (seed) => {
    // Stands for a product in which a cancelled restore loses data when that cluster later loses a member.
    const fails = (steps: Step[]) =>
      steps.some(
        ({ on, do: deed, meanwhile }, index) =>
          deed === 'restore' &&
          meanwhile?.event === 'cancel' &&
          steps.slice(index).some((later) => later.on === on && later.do === 'lose a member'),
      );
    const failing = [];
    const play = async (steps: Step[]) => {
      if (!fails(steps)) return [];
      failing.push(steps);
      return [{ verdict: 'lost' as const, detail: 'a write' }];
    };
    const { replay } = await search({ seed, runs: 2_000, length: 10, shrinkMs: 60_000, play });
    const [, printed] = /REPLAY='(.*)'/.exec(replay);
    expect(failing[0]).toHaveLength(10);
    expect(JSON.parse(printed)).toEqual([
      { on: expect.any(String), do: 'restore', meanwhile: { event: 'cancel', write: 0 } },
      { on: expect.any(String), do: 'lose a member' },
    ]);
  },
);

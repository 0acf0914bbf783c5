// The suite's own parts, without a cloud.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { contracts } from '../../lib/api/contracts';
import { routes } from '../../lib/api/routes';
import { operation } from '../../lib/api/schemas';
import { OPERATION_KINDS } from '../../lib/store/table/records';
import { SCENARIOS } from './operations';
import { ROUTES } from './requests';
import { type Step, search } from './sequences';
import { Batches } from './strikes';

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
    (file) => readFileSync(join(folder, file), 'utf8').match(/(?<=from '[./]+)lib\/[^']+/g) ?? [],
  );
  expect(imports).toEqual(['lib/local/machines/modelled/data']);
});

test('a fault that never lands is aimed twice and then reported, and a consistent read is never empty', () => {
  const call = (service, action, params = {}) => ({ caller: 'Slipway-apply', service, action, params });
  const batches = new Batches([call('ec2', 'DescribeVpcs'), call('dynamodb', 'GetItem', { ConsistentRead: true })]);
  const logged = { throttling: 'before', '500': 'before', 'lost reply': 'after', death: 'crash', empty: 'empty' };
  const aimed = [];
  for (let batch = batches.next(); batch.length > 0; batch = batches.next()) {
    aimed.push(...batch.map(({ action, fault }) => `${action} ${fault}`));
    const calls = batch
      .filter(({ action, fault }) => action !== 'GetItem' || fault !== 'death')
      .map((strike) => ({ ...strike, fault: logged[strike.fault], status: strike.fault === '500' ? 500 : 400 }));
    batches.note(batch, calls, false);
  }
  expect(aimed.filter((each) => /death|empty/.test(each)).sort()).toEqual([
    'DescribeVpcs death',
    'DescribeVpcs empty',
    'GetItem death',
    'GetItem death',
  ]);
  expect(batches.missed).toEqual(['Slipway-apply dynamodb:GetItem death']);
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

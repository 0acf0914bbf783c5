// Rolls of examples/small.yaml that could not finish. The account has a quota of 5 vCPUs, and the cluster takes 4.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { KMS } from '@aws-sdk/client-kms';
import { parse } from 'yaml';
import { type Fleet, shared, startFleet } from '../support/fleet';
import { expectRefused } from '../support/plans';
import { sharedSetUp } from '../support/story';
import { apply } from '../support/workflows';

jest.setTimeout(300_000);

const { spec } = parse(readFileSync(join(__dirname, '../../examples/small.yaml'), 'utf8'));
const withGroup = (fields) => ({ ...spec, workers: [{ ...spec.workers[0], ...fields }] });

let fleet: Fleet;
let notes: string[];
const setUp = sharedSetUp(
  async () => {
    fleet = await startFleet({ quotas: { 'L-1216C47A': 5 } });
    ({ notes } = await apply(fleet, 'small', spec));
  },
  () => fleet?.stop(),
);

test('a roll whose surge does not fit the vCPU quota is refused untouched, and works with maxSurge 0', async () => {
  await setUp.unused();
  await expectRefused(
    fleet,
    'small',
    'POST',
    '/roll',
    {},
    /L-1216C47A\) is 5, and 4 are in use.* needs 6\..*maxSurge: 0/,
  );
  expect(notes).toContainEqual(expect.stringMatching(/no room to roll.*Raise it to 6/));
  expect((await fleet.plan('small', withGroup({ labels: { tier: 'front' } }))).problems).toMatchObject([
    { path: 'spec.workers[0].rollingUpdate.maxSurge' },
  ]);

  const ids = await fleet.ids('small');
  await apply(fleet, 'small', withGroup({ rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } }));
  expect(await fleet.ids('small')).toEqual(ids);
  expect((await fleet.tryRoll('small')).status).toBe('succeeded');
  expect(shared(await fleet.ids('small'), ids)).toEqual([]);
});

test("a roll is refused untouched if etcd's volume has lost its key, which the spec does not name", async () => {
  setUp.useUp();
  // Without surge the quota has nothing against a roll.
  await apply(fleet, 'small', withGroup({ rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } }));
  const { Volumes } = await fleet.aws.ec2.describeVolumes({
    Filters: [{ Name: 'tag:slipway:resource', Values: ['etcd-volume/*'] }],
  });
  const KeyId = Volumes[0].KmsKeyId;
  await new KMS(fleet.aws.config).disableKey({ KeyId });
  await expectRefused(fleet, 'small', 'POST', '/roll', {}, new RegExp(`no member could start: .*${KeyId} is disabled`));
});

// The calls of the EBS CSI driver's pkg/cloud/cloud.go, as a member's role makes them under the stack's boundary.
import { boundaryStatements } from '../../lib/resources/identity/boundary';
import { policyDocument } from '../../lib/resources/identity/documents';
import { machineRole } from '../../lib/resources/identity/role';
import { contextOf, recordOf, testStack as stack } from '../support/resources';
import { isAllowed, prefixed, resourceTags } from './judge/check';

const ID = 'demo-aaaa1111';
const context = contextOf(recordOf({}, { id: ID }));
const [role] = machineRole.desired(context.cluster);
const member = {
  name: 'member',
  accountId: stack.accountId,
  policies: [role.props.policy],
  boundary: policyDocument(boundaryStatements(stack)),
  context: prefixed('aws:PrincipalTag', role.props.tags),
};
const may = (action, resource, ...contexts) =>
  isAllowed(member, { action: `ec2:${action}`, resource, context: Object.assign({}, ...contexts) });

const VOLUME = `arn:aws:ec2:us-east-1:${stack.accountId}:volume/vol-1`;
const NEW_VOLUME = VOLUME.replace('vol-1', 'new');
const SNAPSHOT = 'arn:aws:ec2:us-east-1::snapshot/snap-1';
const tagsOf = (id) => ({ [`kubernetes.io/cluster/${id}`]: 'owned', KubernetesCluster: id, CSIVolumeName: 'pvc-1' });
const [ours, theirs] = [resourceTags(tagsOf(ID)), resourceTags(tagsOf('other-bbbb2222'))];
const etcd = resourceTags({ 'slipway:cluster-id': ID, 'slipway:resource': 'etcd-volume/control-plane-1' });
const giving = (tags) => ({ ...prefixed('aws:RequestTag', tags), 'aws:TagKeys': Object.keys(tags) });

test("it clones the cluster's volumes, and no others", async () => {
  expect(await may('CopyVolumes', NEW_VOLUME, giving(tagsOf(ID)))).toBe(true);
  expect(await may('CreateTags', NEW_VOLUME, giving(tagsOf(ID)), { 'ec2:CreateAction': 'CopyVolumes' })).toBe(true);
  expect(await Promise.all([ours, theirs, etcd].map((source) => may('CopyVolumes', VOLUME, source)))).toEqual([
    true,
    false,
    false,
  ]);
  expect(await may('CopyVolumes', NEW_VOLUME, giving({ team: 'a' }))).toBe(false);
});

test.each(['CreateTags', 'DeleteTags'])(
  'it uses %s for an attributes class, but not on what says whose a volume is',
  async (action) => {
    const team = giving({ team: 'a' });
    expect(await Promise.all([ours, theirs, etcd].map((volume) => may(action, VOLUME, volume, team)))).toEqual([
      true,
      false,
      false,
    ]);
    for (const key of [
      `kubernetes.io/cluster/${ID}`,
      'kubernetes.io/cluster/other',
      'KubernetesCluster',
      'slipway:cluster-id',
    ]) {
      expect([key, await may(action, VOLUME, ours, giving({ team: 'a', [key]: 'owned' }))]).toEqual([key, false]);
    }
    // With no key named, DeleteTags removes them all.
    expect(await may(action, VOLUME, ours)).toBe(false);
  },
);

test('it asks for the IOPS limit with a dry run that has one tag of its own', async () => {
  const probe = giving({ CSIVolumeName: 'IopsLimitDryRun' });
  expect(await may('CreateVolume', NEW_VOLUME, probe)).toBe(true);
  expect(await may('CreateTags', NEW_VOLUME, probe, { 'ec2:CreateAction': 'CreateVolume' })).toBe(true);
  expect(await may('CreateTags', VOLUME, theirs, probe)).toBe(false);
  expect(await may('CreateVolume', NEW_VOLUME, giving({ CSIVolumeName: 'pvc-1' }))).toBe(false);
  const posing = giving({ CSIVolumeName: 'IopsLimitDryRun', 'slipway:cluster-id': 'other-bbbb2222' });
  expect(await may('CreateTags', NEW_VOLUME, posing, { 'ec2:CreateAction': 'CreateVolume' })).toBe(false);
});

test.each(['EnableFastSnapshotRestores', 'LockSnapshot'])(
  "it uses %s on the cluster's snapshots only",
  async (action) => {
    expect([await may(action, SNAPSHOT, ours), await may(action, SNAPSHOT, theirs)]).toEqual([true, false]);
  },
);

test('a role from before it had these rights has not drifted, and one that lacks others has', () => {
  const { policy, trust, boundaryArn, tags } = role.props;
  const seenWith = (Statement) => ({
    ...{ id: 'role', label: 'role', trust: JSON.stringify(trust), boundaryArn, policyArns: [], tags },
    policy: JSON.stringify({ ...policy, Statement }),
  });
  const released = role.props.olderPolicy.Statement;
  expect(machineRole.diff(context, role, seenWith(released))).toEqual([]);
  expect(machineRole.diff(context, role, seenWith(released.slice(1)))).toHaveLength(1);
});

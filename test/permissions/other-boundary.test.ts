// A spec may name a boundary of the company's. Here that one and the attached policies allow everything.

import { instanceArn, keys, newBackupId } from '../../lib/protocol/layout';
import { stagedKeys } from '../../lib/protocol/staged';
import { type PolicyDocument, policyDocument } from '../../lib/resources/identity/documents';
import { machineRole } from '../../lib/resources/identity/role';
import { serviceAccountRole } from '../../lib/resources/identity/service-account-role';
import { clusterIdPattern, newClusterId } from '../../lib/spec/names';
import { recordOf, testStack as stack } from '../support/resources';
import { bucketOf, isAllowed, prefixed, resourceTags } from './judge/check';

const ID = 'demo-aaaa1111';
const OTHER = 'demo-bbbb2222';
const POLICY = `arn:aws:iam::${stack.accountId}:policy/company`;
const everything = policyDocument([{ Effect: 'Allow', Action: '*', Resource: '*' }]);
const spec = {
  iam: { permissionsBoundary: POLICY, serviceAccounts: [{ namespace: 'web', name: 'app', policyArns: [POLICY] }] },
};
const self = instanceArn(stack, 'i-1');
const bucket = `arn:aws:s3:::${stack.bucket}`;
const object = (key) => `${bucket}/${key}`;
const snapshotOf = (id) => keys.backup(newBackupId(id, new Date(0)), 'snapshot.db.gz');

function rolesOf(record, settings = stack) {
  const cluster = { ...record, stack: settings, resolved: {} };
  return [...machineRole.desired(cluster), ...serviceAccountRole.desired(cluster)].map(({ props }) => props);
}

function as(role: string) {
  const { policy, tags } = rolesOf(recordOf(spec, { id: ID })).find((each) => each.tags['slipway:role'] === role);
  const principal = {
    name: role,
    accountId: stack.accountId,
    policies: [policy as PolicyDocument, everything],
    boundary: everything,
    bucket: bucketOf(stack),
    context: {
      ...prefixed('aws:PrincipalTag', tags),
      ...(role !== 'service-account' && { 'ec2:SourceInstanceARN': self }),
    },
  };
  return (action, resource, context = {}) => isAllowed(principal, { action, resource, context });
}

async function readable(may, candidates: string[]) {
  const answers = await Promise.all(candidates.map((key) => may('s3:GetObject', object(key))));
  return candidates.filter((_, index) => answers[index]);
}

const OWN = [keys.join(ID), keys.pki(ID), snapshotOf(ID)];
const KEYS = [...OWN, keys.userCa(ID), keys.record(ID), keys.join(OTHER), keys.pki(OTHER), snapshotOf(OTHER)];

test.each([
  ['service-account', []],
  ['worker', [keys.join(ID)]],
  ['control-plane', OWN],
])('a %s role reads only its own part of the bucket', async (role, expected) => {
  expect(await readable(as(role), KEYS)).toEqual(expected);
});

test.each(['service-account', 'worker', 'control-plane'])('a %s role is kept from the stack', async (role) => {
  const may = as(role);
  const refused = [
    ['s3:ListBucket', bucket],
    ['s3:PutBucketPolicy', bucket],
    ['s3:PutObject', object(keys.agent(ID, 'abc'))],
    ['s3:PutObject', object(stagedKeys.node('amd64'))],
    ['s3:DeleteObject', object(snapshotOf(OTHER))],
    ['kms:ScheduleKeyDeletion', stack.keyArn],
    ['dynamodb:PutItem', `arn:aws:dynamodb:us-east-1:${stack.accountId}:table/${stack.table}`],
    ['states:StartExecution', stack.stateMachines.delete],
    ['lambda:UpdateFunctionCode', `arn:aws:lambda:us-east-1:${stack.accountId}:function:Slipway-apply`],
    ['iam:UntagRole', `arn:aws:iam::${stack.accountId}:role${stack.rolePath}${ID}/machines/a`],
    ['ssm:SendCommand', instanceArn(stack, 'i-9'), resourceTags({ 'slipway:cluster-id': OTHER })],
  ];
  for (const request of refused) expect([request[0], await may(...request)]).toEqual([request[0], false]);
  expect(await may('kms:Decrypt', stack.keyArn)).toBe(role === 'control-plane');
  expect(await may('s3:GetObject', 'arn:aws:s3:::theirs/file')).toBe(true);
});

test('machines can still do their work', async () => {
  for (const may of [as('worker'), as('control-plane')]) {
    expect(await may('s3:PutObject', object(keys.boot(ID, self)))).toBe(true);
    expect(await may('s3:ListBucket', bucket, { 's3:prefix': keys.join(ID) })).toBe(true);
  }
  expect(await as('control-plane')('s3:PutObject', object(snapshotOf(ID)))).toBe(true);
});

test("the control plane's policy still fits, with the longest names", () => {
  const name = 'n'.repeat(40);
  const region = 'ap-southeast-7';
  const names = { bucket: 'b'.repeat(63), table: 't'.repeat(80), commandDocument: 'd'.repeat(54) };
  const long = { ...stack, ...names, name, region, partition: 'aws-us-gov', rolePath: `/slipway/${region}/${name}/` };
  const backup = { copyTo: `s3://${'c'.repeat(63)}/${'f'.repeat(400)}` };
  const [{ policy }] = rolesOf(recordOf({ ...spec, backup, api: { auditLogs: {} } }, { id: 'i'.repeat(24) }), long);
  expect(JSON.stringify(policy).length).toBeLessThan(10_240);
});

test.each([
  ['production-europe-1', 'production-europe-2'],
  ['a.b', 'a-b'],
  ['demo', 'demo-2'],
])('a policy printed for %s before its create matches no id of %s', (name, other) => {
  const pattern = new RegExp(`^${clusterIdPattern(name).replaceAll('?', '.')}$`);
  expect([pattern.test(newClusterId(name)), pattern.test(newClusterId(other))]).toEqual([true, false]);
});

test("a machine can report even if S3 does not fill in its instance's ARN in the bucket's policy", () => {
  expect(JSON.stringify(bucketOf(stack))).toContain('/machines/');
  expect(JSON.stringify(bucketOf(stack))).not.toContain('ec2:SourceInstanceARN');
});

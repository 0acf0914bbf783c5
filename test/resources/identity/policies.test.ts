// Evaluates the policies offline, with IAM's own rules.
import { runSimulation, runUnsafeSimulation } from '@cloud-copilot/iam-simulate';
import { changesFolder, pieceName } from '../../../lib/protocol/changes';
import { backupsPrefix, instanceArn, keys, newBackupId, replaysPrefix } from '../../../lib/protocol/layout';
import { stagedKeys } from '../../../lib/protocol/staged';
import { boundaryStatements } from '../../../lib/resources/identity/boundary';
import { policyDocument } from '../../../lib/resources/identity/documents';
import { rolePermissions } from '../../../lib/resources/identity/permissions';
import { machinePolicy } from '../../../lib/resources/identity/policies';
import { serviceAccountTrust } from '../../../lib/resources/identity/service-account-role';
import { recordOf, testStack as stack } from '../../support/resources';

const ID = 'demo-aaaa1111';
const OTHER = 'demo-bbbb2222';
const cluster = { ...recordOf({ backup: { copyTo: 's3://copies/etcd' } }, { id: ID }), stack };
const boundary = policyDocument(boundaryStatements(stack));
const everything = policyDocument([{ Effect: 'Allow', Action: '*', Resource: '*' }]);
const defaultKeyPolicy = policyDocument([
  { Effect: 'Allow', Principal: { AWS: `arn:aws:iam::${stack.accountId}:root` }, Action: 'kms:*', Resource: '*' },
]);
const self = instanceArn(stack, 'i-1');
const object = (key) => `arn:aws:s3:::${stack.bucket}/${key}`;
const regional = (service, resource) => `arn:aws:${service}:us-east-1:${stack.accountId}:${resource}`;
const snapshotOf = (id) => object(keys.backup(newBackupId(id, new Date(0)), 'snapshot.db.gz'));
const tagged = (id, more = {}) => ({ 'aws:ResourceTag/slipway:cluster-id': id, ...more });

async function allowed(policies, action, resource, contextVariables = {}) {
  const result = await runSimulation(
    {
      request: {
        principal: `arn:aws:sts::${stack.accountId}:assumed-role/caller/i-1`,
        action,
        resource: { resource, accountId: stack.accountId },
        contextVariables,
      },
      identityPolicies: [{ name: 'identity', policy: policies.identity }],
      permissionBoundaryPolicies: policies.boundary && [{ name: 'boundary', policy: policies.boundary }],
      resourcePolicy: action.startsWith('kms:') ? defaultKeyPolicy : undefined,
      serviceControlPolicies: [],
      resourceControlPolicies: [],
    },
    {},
  );
  if (result.resultType === 'error') throw new Error(JSON.stringify(result.errors));
  return result.overallResult === 'Allowed';
}

function may(role, policies) {
  const caller = {
    'aws:PrincipalTag/slipway:cluster-id': ID,
    'aws:PrincipalTag/slipway:role': role,
    'ec2:SourceInstanceARN': self,
  };
  return (action, resource, context = {}) => allowed(policies, action, resource, { ...caller, ...context });
}

const own = (role) => may(role, { identity: machinePolicy(cluster, role), boundary });
/** A role held only by its policy, as a borrowed one is, and one held only by the boundary. */
const eachLimit = (role) => [
  ['its policy', may(role, { identity: machinePolicy(cluster, role) })],
  ['the boundary, whatever is attached', may(role, { identity: everything, boundary })],
];

describe('a worker', () => {
  test('reads what it joins with, sees that a key is missing, and reports', async () => {
    const worker = own('worker');
    expect(await worker('s3:GetObject', object(keys.join(ID)))).toBe(true);
    expect(await worker('s3:ListBucket', `arn:aws:s3:::${stack.bucket}`, { 's3:prefix': keys.join(ID) })).toBe(true);
    expect(await worker('s3:PutObject', object(keys.boot(ID, self)))).toBe(true);
    expect(await worker('ssmmessages:OpenDataChannel', '*')).toBe(true);
    expect(await worker('ecr:BatchGetImage', regional('ecr', 'repository/app'))).toBe(true);
    expect(await worker('ssm:GetParameter', regional('ssm', 'parameter/secret'))).toBe(false);
  });

  test.each(eachLimit('worker'))("is kept from keys, backups and others' objects by %s", async (_limit, worker) => {
    for (const resource of [keys.pki(ID), keys.userCa(ID), keys.join(OTHER), keys.record(ID)].map(object)) {
      expect([resource, await worker('s3:GetObject', resource)]).toEqual([resource, false]);
    }
    expect(await worker('s3:GetObject', snapshotOf(ID))).toBe(false);
    expect(await worker('s3:ListBucket', `arn:aws:s3:::${stack.bucket}`)).toBe(false);
    expect(await worker('s3:PutObject', object(keys.join(ID)))).toBe(false);
    expect(await worker('s3:PutObject', object(keys.boot(ID, instanceArn(stack, 'i-2'))))).toBe(false);
    expect(await worker('kms:Decrypt', stack.keyArn, { 'kms:ViaService': 's3.us-east-1.amazonaws.com' })).toBe(false);
    const etcd = tagged(ID, { 'aws:ResourceTag/slipway:role': 'control-plane' });
    expect(await worker('ec2:CreateSnapshot', regional('ec2', 'volume/vol-1'), etcd)).toBe(false);
  });
});

describe('a control plane', () => {
  const etcd = (id) => tagged(id, { 'aws:ResourceTag/slipway:resource': 'etcd-volume/control-plane-1' });
  const group = regional('autoscaling', 'autoScalingGroup:1:autoScalingGroupName/g');
  const workers = (id) => tagged(id, { 'aws:ResourceTag/slipway:role': 'worker' });
  const balancer = regional('elasticloadbalancing', 'loadbalancer/net/a/1');
  const kubernetes = (kind, id) => ({ [`aws:${kind}Tag/kubernetes.io/cluster/${id}`]: 'owned' });

  test('runs its own cluster', async () => {
    const member = own('control-plane');
    expect(await member('s3:GetObject', object(keys.pki(ID)))).toBe(true);
    expect(await member('kms:Decrypt', stack.keyArn, { 'kms:ViaService': 's3.us-east-1.amazonaws.com' })).toBe(true);
    for (const resource of [object(keys.join(ID)), object(keys.founder(ID, 1)), snapshotOf(ID)]) {
      expect([resource, await member('s3:PutObject', resource)]).toEqual([resource, true]);
    }
    const copy = (id) => `arn:aws:s3:::copies/etcd/${newBackupId(id, new Date(0))}/pki.json`;
    expect([await member('s3:PutObject', copy(ID)), await member('s3:PutObject', copy(OTHER))]).toEqual([true, false]);
    const name = pieceName({ generation: 1, after: 1, through: 2, until: 3, minor: '1.34', checksum: 'a' });
    const copied = (id) => member('s3:PutObject', `arn:aws:s3:::copies/${changesFolder('etcd/', id)}${name}`);
    expect([await copied(ID), await copied(OTHER)]).toEqual([true, false]);
    expect(await member('s3:PutObject', object(changesFolder(backupsPrefix(ID), ID) + name))).toBe(true);
    expect(await member('s3:GetObject', object(`${replaysPrefix(ID)}operation/${name}`))).toBe(true);
    expect(await member('ec2:AttachVolume', regional('ec2', 'volume/vol-1'), etcd(ID))).toBe(true);
    expect(await member('ec2:AttachVolume', self, tagged(ID))).toBe(true);
    expect(await member('ec2:DeleteVolume', regional('ec2', 'volume/vol-1'), etcd(ID))).toBe(false);
    expect(await member('ec2:CreateVolume', regional('ec2', 'volume/vol-2'), kubernetes('Request', ID))).toBe(true);
    expect(await member('autoscaling:SetDesiredCapacity', group, workers(ID))).toBe(true);
    const remove = (id) => member('elasticloadbalancing:DeleteLoadBalancer', balancer, kubernetes('Resource', id));
    expect([await remove(ID), await remove(OTHER)]).toEqual([true, false]);
  });

  test.each(eachLimit('control-plane'))("is kept from another cluster's things by %s", async (_limit, member) => {
    for (const resource of [object(keys.pki(OTHER)), snapshotOf(OTHER), object(keys.userCa(ID))]) {
      expect([resource, await member('s3:GetObject', resource)]).toEqual([resource, false]);
    }
    expect(await member('s3:PutObject', object(keys.agent(ID, 'abc')))).toBe(false);
    expect(await member('ec2:AttachVolume', regional('ec2', 'volume/vol-1'), etcd(OTHER))).toBe(false);
    expect(await member('autoscaling:SetDesiredCapacity', group, workers(OTHER))).toBe(false);
    expect(await member('ssm:SendCommand', instanceArn(stack, 'i-9'), tagged(OTHER))).toBe(false);
    expect(await member('dynamodb:PutItem', regional('dynamodb', `table/${stack.table}`))).toBe(false);
    expect(await member('states:StartExecution', stack.stateMachines.delete)).toBe(false);
    expect(await member('iam:CreateRole', `arn:aws:iam::${stack.accountId}:role/mine`)).toBe(false);
  });

  test('before its cluster has an id, is held to clusters of that name', async () => {
    const member = may('control-plane', { identity: machinePolicy({ ...cluster, id: undefined }, 'control-plane') });
    expect(await member('s3:GetObject', object(keys.pki(ID)))).toBe(true);
    expect(await member('ec2:AttachVolume', regional('ec2', 'volume/vol-1'), etcd(ID))).toBe(true);
    expect(await member('s3:GetObject', object(keys.pki('demo-2-aaaa1111')))).toBe(false);
  });
});

describe.each(['worker', 'control-plane'])('a %s machine', (role) => {
  test.each(eachLimit(role))(
    'reads staged downloads, and is kept from changing them by %s',
    async (_limit, machine) => {
      const file = object(stagedKeys.node('amd64'));
      const allowed = await Promise.all(
        ['GetObject', 'PutObject', 'DeleteObject'].map((action) => machine(`s3:${action}`, file)),
      );
      expect(allowed).toEqual([true, false, false]);
      expect(await machine('s3:DeleteObject', object(keys.claim('a-set', ID)))).toBe(false);
    },
  );
});

test("the boundary lets a service account's policies work, but not on the stack's bucket", async () => {
  const pod = may('service-account', { identity: everything, boundary });
  expect(await pod('s3:GetObject', 'arn:aws:s3:::theirs/file')).toBe(true);
  expect(await pod('sqs:SendMessage', regional('sqs', 'queue'))).toBe(true);
  expect(await pod('s3:GetObject', object(keys.join(ID)))).toBe(false);
});

test("a service account's trust policy admits it and no other", () => {
  const { Statement } = serviceAccountTrust({ ...cluster, resolved: {} }, { namespace: 'web', name: 'app' });
  const provider = `arn:aws:iam::${stack.accountId}:oidc-provider/issuer.example.com/${ID}`;
  expect(Statement.map(({ Principal }) => Principal)).toEqual([{ Federated: provider }]);

  // The simulator keeps an unknown issuer's keys only in its unchecked form, which takes no trust policy. So the
  // principal is compared above, and the rest is evaluated as an identity policy.
  const policy = policyDocument(Statement.map(({ Principal: _, ...rest }) => ({ ...rest, Resource: '*' })));
  const assumes = (id, sub, aud = 'sts.amazonaws.com') => {
    const issuer = `issuer.example.com/${id}`;
    const request = {
      principal: `arn:aws:iam::${stack.accountId}:role/caller`,
      action: 'sts:AssumeRoleWithWebIdentity',
      resource: { resource: '*', accountId: stack.accountId },
      contextVariables: { [`${issuer}:sub`]: `system:serviceaccount:${sub}`, [`${issuer}:aud`]: aud },
    };
    const policies = {
      identityPolicies: [{ name: 'trust', policy }],
      serviceControlPolicies: [],
      resourceControlPolicies: [],
    };
    return runUnsafeSimulation({ request, ...policies }, {}) === 'Allowed';
  };
  expect(assumes(ID, 'web:app')).toBe(true);
  expect(assumes(ID, 'web:other')).toBe(false);
  expect(assumes(ID, 'other:app')).toBe(false);
  expect(assumes(ID, 'web:app', 'kubernetes')).toBe(false);
  expect(assumes(OTHER, 'web:app')).toBe(false);
});

test('the provisioner makes roles only under its path and with a boundary, and attaches only allowed policies', async () => {
  const permissions = rolePermissions({
    ...stack,
    allowed: { ...stack.allowed, policies: ['arn:aws:iam::aws:policy/Ok*'] },
  });
  const identity = policyDocument(
    permissions.ensure.map((each) => ({
      Effect: 'Allow',
      Action: each.actions,
      Resource: each.resources,
      Condition: each.conditions,
    })),
  );
  const provisioner = (...request) => allowed({ identity: JSON.parse(JSON.stringify(identity)) }, ...request);
  const role = `arn:aws:iam::${stack.accountId}:role${stack.rolePath}${ID}/machines/a`;
  const bounded = { 'iam:PermissionsBoundary': stack.boundaryArn };
  expect(await provisioner('iam:CreateRole', role, bounded)).toBe(true);
  expect(await provisioner('iam:CreateRole', role)).toBe(false);
  expect(await provisioner('iam:CreateRole', `arn:aws:iam::${stack.accountId}:role/a`, bounded)).toBe(false);
  const attach = (name) =>
    provisioner('iam:AttachRolePolicy', role, { ...bounded, 'iam:PolicyARN': `arn:aws:iam::aws:policy/${name}` });
  expect([await attach('Okay'), await attach('AdministratorAccess')]).toEqual([true, false]);
});

test("the policies fit IAM's size limits with the longest names", () => {
  const name = 'n'.repeat(32);
  const region = 'ap-southeast-2';
  const stateMachines = Object.fromEntries(
    Object.keys(stack.stateMachines).map((each) => [
      each,
      `arn:aws:states:${region}:${stack.accountId}:stateMachine:${name}-${each}`,
    ]),
  );
  const long = {
    ...stack,
    name,
    region,
    stateMachines,
    bucket: 'b'.repeat(63),
    table: 't'.repeat(80),
    commandDocument: 'd'.repeat(80),
  };
  const spec = recordOf({ backup: { copyTo: `s3://${'c'.repeat(63)}/${'f'.repeat(400)}` } }).spec;
  const policy = machinePolicy({ name, id: 'i'.repeat(24), spec, stack: long }, 'control-plane');
  expect(JSON.stringify(policy).length).toBeLessThan(10_240);
  expect(JSON.stringify(policyDocument(boundaryStatements(long))).length).toBeLessThan(6_144);
});

// Takes every function through as many different calls as it can make. The last step judges them all.

import { createHash, generateKeyPairSync } from 'node:crypto';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { KMS } from '@aws-sdk/client-kms';
import { routes } from '../../lib/api/routes';
import { clusterKey } from '../../lib/store/table/schema';
import { setMachineFaults } from '../../local-cloud/machines/faults';
import { writeData } from '../../local-cloud/machines/modelled/data';
import { hostedZone, tagged, theirVpc } from '../resources/network/fixtures';
import { type Cloud, startCloud } from '../support/cloud';
import { recordSetter } from '../support/fleet';
import { ageImage } from '../support/images';
import { step } from '../support/story';
import {
  apply,
  clusterNow,
  ended,
  groupOf,
  http,
  purge,
  SMALL,
  specOf,
  start,
  succeed,
  until,
} from '../support/workflows';
import { judge } from './judge';

jest.setTimeout(1_200_000);

const POLICY = 'arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess';
const MANIFEST = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n';
const sha256 = createHash('sha256').update(MANIFEST).digest('hex');

let cloud: Cloud;
let aws: Cloud['clients'];
let keyArn: string;
const visited = new Set<string>();

const general = { name: 'default', min: 1, max: 2, labels: { a: 'b' }, volumes: [{ size: 5, mountPath: '/data' }] };
const batch = { name: 'batch', min: 1, max: 1, spot: true, image: 'ubuntu-24.04', policyArns: [POLICY] };
const wide = (changes = {}) => ({
  tags: { team: 'a', leaves: 'soon' },
  api: { loadBalancer: 'both', auditLogs: {} },
  dns: { provider: 'route53', zone: 'example.com' },
  controlPlane: { etcdVolume: { kmsKeyId: keyArn } },
  workers: [general, batch],
  iam: { serviceAccounts: [{ namespace: 'web', name: 'app', policyArns: [POLICY] }] },
  backup: { copyTo: 's3://theirs/copies', keepCopies: '1s' },
  addons: [
    { name: 'uploaded', manifest: `upload://${sha256}` },
    { name: 'stored', manifest: 's3://theirs/manifest.yaml' },
  ],
  ...changes,
});

async function visit(name: keyof typeof routes, params = {}, body?: unknown, query = '') {
  const { method, path } = routes[name];
  const filled = path.replace(/\{(\w+)\}/g, (_, key) => ({ name: 'wide', ...params })[key]);
  const reply = await http(cloud, method, filled + query, body);
  if (reply.status > 202) throw new Error(`${name}: ${JSON.stringify(reply.body)}`);
  visited.add(name);
  return reply.body;
}

async function finish(name: keyof typeof routes, params = {}, body?: unknown) {
  expect((await ended(cloud, await visit(name, params, body))).error).toBeUndefined();
}

async function idOf(cluster: string, key: string) {
  const Filters = [
    { Name: 'key', Values: ['slipway:resource'] },
    { Name: 'value', Values: [key] },
  ];
  const ours = await aws.ec2.describeTags({ Filters: [{ Name: 'value', Values: [cluster] }] });
  const { Tags } = await aws.ec2.describeTags({ Filters });
  return Tags.map(({ ResourceId }) => ResourceId).find((id) => ours.Tags.some(({ ResourceId }) => ResourceId === id));
}

/** A time that takes a replay. */
async function afterAWrite() {
  await writeData(aws.ssm, (await visit('getCluster')).id, 'key', 'value');
  const written = new Date().toISOString();
  return until(async () => [(await visit('getCluster')).restorable.to].find((to) => to > written));
}

async function policyNamed(PolicyName: string) {
  const Statement = [{ Effect: 'Allow', Action: '*', Resource: '*' }];
  const PolicyDocument = JSON.stringify({ Version: '2012-10-17', Statement });
  return (await aws.iam.createPolicy({ PolicyName, PolicyDocument })).Policy.Arn;
}

beforeAll(async () => {
  cloud = await startCloud({ timeScale: 10 });
  aws = cloud.clients;
  keyArn = (await new KMS(aws.config).createKey({})).KeyMetadata.Arn;
  await hostedZone(aws, 'example.com');
  await aws.s3.createBucket({ Bucket: 'theirs' });
  const encrypted = { ServerSideEncryption: 'aws:kms', SSEKMSKeyId: keyArn } as const;
  await aws.s3.putObject({ Bucket: 'theirs', Key: 'manifest.yaml', Body: MANIFEST, ...encrypted });
});
afterAll(() => cloud?.stop());

test(
  'AWS would refuse no call of a tour through every route and every function',
  async () => {
    await step('a cluster with every option is planned and created', async () => {
      await visit('putUpload', { sha256 }, { content: Buffer.from(MANIFEST).toString('base64') });
      expect((await visit('planCluster', {}, specOf('wide', wide()))).problems).toEqual([]);
      await finish('createCluster', {}, specOf('wide', wide()));
    });

    await step('it is read, and its credential and issuer are served', async () => {
      const { id } = await visit('getCluster');
      for (const name of ['getInfo', 'listClusters', 'getValidation', 'listMachines', 'getConnection'] as const) {
        await visit(name);
      }
      await visit('getOperation', { id: (await visit('listOperations')).items[0].id });
      await visit('getCommand', { id: (await visit('refreshStatus')).id });
      await visit('diagnoseCluster', {}, {});
      await visit('exportTerraform', {}, specOf('wide', wide()));
      await visit('getIamPolicy', {}, specOf('wide', wide()), '?role=worker');
      await visit('planCluster', {}, specOf('wide', wide()));
      const { publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
      await visit('createCredential', {}, { publicKey: publicKey.export({ type: 'spki', format: 'pem' }) });
      const status = async (cluster) => (await fetch(`${cloud.issuerUrl}/${cluster}/openid/v1/jwks`)).status;
      expect([await status(id), await status('none-aaaa1111')]).toEqual([200, 404]);
    });

    await step('a machine that is scaled in is retired, and one that dies is replaced', async () => {
      const { AutoScalingGroupName, Instances } = await groupOf(cloud, 'wide', 'default');
      const { InstanceId } = Instances[0];
      await aws.autoScaling.terminateInstanceInAutoScalingGroup({ InstanceId, ShouldDecrementDesiredCapacity: false });
      const [spot] = (await groupOf(cloud, 'wide', 'batch')).Instances;
      await setMachineFaults(aws.ssm, [{ kind: 'spot-interruption', instanceId: spot.InstanceId }]);
      await until(async () =>
        cloud
          .calls()
          .some(
            ({ caller, action, params }) =>
              caller === 'Slipway-retire' &&
              action === 'CompleteLifecycleAction' &&
              params.AutoScalingGroupName === AutoScalingGroupName,
          ),
      );
      await until(async () => (await visit('getValidation')).valid);
    });

    await step('what was changed behind its back is found by a sweep, and mended', async () => {
      const { id } = await clusterNow(cloud, 'wide');
      const { AutoScalingGroupName } = await groupOf(cloud, 'wide', 'default');
      await aws.autoScaling.suspendProcesses({ AutoScalingGroupName, ScalingProcesses: ['Launch'] });
      await aws.autoScaling.deleteLifecycleHook({ AutoScalingGroupName, LifecycleHookName: 'slipway-drain' });
      const { NatGateways } = await aws.ec2.describeNatGateways({});
      const { RouteTables } = await aws.ec2.describeRouteTables({});
      const routed = RouteTables.find(({ Routes }) => Routes.some(({ NatGatewayId }) => NatGatewayId));
      const open = RouteTables.find(({ Routes }) => Routes.some(({ GatewayId }) => GatewayId?.startsWith('igw-')));
      const route = { RouteTableId: open.RouteTableId, DestinationCidrBlock: '0.0.0.0/0' };
      await aws.ec2.replaceRoute({ ...route, NatGatewayId: NatGateways[0].NatGatewayId });
      const AssociationId = routed.Associations[0].RouteTableAssociationId;
      await aws.ec2.replaceRouteTableAssociation({ AssociationId, RouteTableId: open.RouteTableId });
      for (const { TargetGroupArn } of (await aws.elbv2.describeTargetGroups({})).TargetGroups) {
        await aws.elbv2.modifyTargetGroup({ TargetGroupArn, HealthCheckIntervalSeconds: 30 });
        await aws.elbv2.registerTargets({ TargetGroupArn, Targets: [{ Id: '10.0.200.200' }] });
      }
      const RoleName = `${id}-worker`;
      const Statement = [{ Effect: 'Allow', Principal: { Service: 'lambda.amazonaws.com' }, Action: 'sts:AssumeRole' }];
      await aws.iam.updateAssumeRolePolicy({
        RoleName,
        PolicyDocument: JSON.stringify({ Version: '2012-10-17', Statement }),
      });

      const sweep = await visit('startSweep');
      await until(async () => (await visit('getSweep', { id: sweep.id })).status !== 'running');
      await finish('putCluster', {}, specOf('wide', wide()));
    });

    await step('an update changes tags, roles, rules, volumes and groups', async () => {
      const GroupId = (
        await aws.ec2.createSecurityGroup({
          GroupName: 'theirs',
          Description: 'theirs',
          VpcId: await idOf('wide', 'vpc'),
        })
      ).GroupId;
      await apply(
        cloud,
        'wide',
        wide({
          tags: { team: 'b' },
          network: { additionalCidrs: ['10.1.0.0/16'] },
          api: {
            loadBalancer: 'both',
            allowedCidrs: ['192.0.2.0/24'],
            securityGroups: [GroupId],
            auditLogs: { keep: '7d' },
          },
          controlPlane: { etcdVolume: { kmsKeyId: keyArn, size: 30 }, securityGroups: [GroupId] },
          workers: [{ ...general, labels: {} }],
          iam: { serviceAccounts: [{ namespace: 'web', name: 'app', policyArns: [await policyNamed('app')] }] },
        }),
      );
      await apply(cloud, 'wide', {
        controlPlane: { etcdVolume: { kmsKeyId: keyArn, size: 30 } },
        network: { additionalCidrs: ['10.1.0.0/16'] },
        workers: [general],
        backup: wide().backup,
        iam: { permissionsBoundary: await policyNamed('boundary') },
      });
      await aws.ec2.deleteSecurityGroup({ GroupId });
    });

    await step('it is rolled, backed up, drilled, defragmented and restored', async () => {
      await finish('rollCluster', {}, { group: 'default', updateImage: true });
      const { id } = await visit('takeBackup');
      await until(async () => (await visit('getCommand', { id })).status === 'succeeded');
      const [backup] = (await visit('listBackups')).items;
      await finish('drillCluster', {}, {});
      await finish('defragCluster');
      await finish('restoreCluster', {}, { backup: backup.id });
    });

    let at: string;
    await step('it is restored to a time, from here and from its copy, and old copies expire', async () => {
      at = await afterAWrite();
      const [{ id }] = (await visit('listBackups')).items;
      await finish('restoreCluster', {}, { at, backup: `s3://theirs/copies/${id}` });
      await finish('restoreCluster', {}, { at });
      const copies = async () =>
        (await aws.s3.listObjectsV2({ Bucket: 'theirs', Prefix: 'copies/' })).Contents.filter(
          ({ Key }) => !Key.includes('-changes/'),
        ).length;
      await until(async () => (await cloud.cli('sweep')) && (await copies()) <= 3, 120);
    });

    await step('its keys are rotated', async () => {
      await finish('rotateKeys', {}, { keys: ['all'] });
      await finish('rotateKeys', {}, { complete: true });
    });

    await step('it is stopped and started, kept current in its window, and patched by a rollout', async () => {
      await finish('stopCluster', {}, {});
      await visit('getValidation');
      await finish('startCluster');
      const { spec } = await visit('getCluster');
      const fleet = { aws, setInRecord: recordSetter(cloud) };
      await ageImage(fleet, 'wide', 'default');
      const maintenance = { start: '0 0 * * *', length: '2d', autoUpdate: 'patch' };
      await apply(cloud, 'wide', spec);
      await apply(cloud, 'wide', { ...spec, maintenance });
      const maintained = async () => (await visit('listOperations')).items.find(({ kind }) => kind === 'maintenance');
      const operation = await until(async () => (await cloud.cli('sweep')) && maintained());
      expect((await ended(cloud, operation)).error).toBeUndefined();

      const [pattern, request] = [{ name: 'wi_' }, { waves: ['!none'], updateImage: true }];
      await ageImage(fleet, 'wide', 'default');
      await apply(cloud, 'wide', { ...spec, timeouts: { drain: '14m' } });
      await visit('previewRollout', pattern, request);
      const { id } = await visit('startRollout', pattern, request);
      await until(async () => (await visit('listRollouts')).items[0].status !== 'running');
      expect((await visit('getRollout', { id })).clusters).toMatchObject([{ status: 'succeeded' }]);
      await visit('cancelRollout', { ...pattern, id });
    });

    await step('a lost record is recovered', async () => {
      const { pk, sk } = clusterKey('wide');
      const Key = { pk: { S: pk }, sk: { S: sk } };
      await new DynamoDB(aws.config).deleteItem({ TableName: cloud.stack.table, Key });
      expect((await visit('recoverClusters')).recovered).toHaveLength(1);
    });

    await step('a delete removes what Kubernetes made', async () => {
      const { id } = await clusterNow(cloud, 'wide');
      const owned = { [`kubernetes.io/cluster/${id}`]: 'owned' };
      const [{ Tags }] = tagged('', owned);
      const [VpcId, SubnetId] = [await idOf('wide', 'vpc'), await idOf('wide', 'subnet/public-us-east-1a')];
      const group = { GroupName: 'k8s', Description: 'k8s', VpcId, TagSpecifications: tagged('security-group', owned) };
      const { GroupId } = await aws.ec2.createSecurityGroup(group);
      const IpPermissions = [{ IpProtocol: '-1', UserIdGroupPairs: [{ GroupId }] }];
      await aws.ec2.authorizeSecurityGroupIngress({ GroupId, IpPermissions });
      await aws.ec2.createNetworkInterface({ SubnetId, TagSpecifications: tagged('network-interface', owned) });
      await aws.ec2.createVolume({
        AvailabilityZone: 'us-east-1a',
        Size: 1,
        TagSpecifications: tagged('volume', owned),
      });
      const Listeners = [{ Protocol: 'TCP', LoadBalancerPort: 80, InstancePort: 80 }];
      await aws.elb.createLoadBalancer({
        LoadBalancerName: 'classic',
        Listeners,
        Subnets: [SubnetId],
        SecurityGroups: [GroupId],
        Tags,
      });
      await aws.elbv2.createLoadBalancer({ Name: 'service', Type: 'network', Subnets: [SubnetId], Tags });
      await aws.elbv2.createTargetGroup({ Name: 'service', Protocol: 'TCP', Port: 80, VpcId, Tags });
      await finish('deleteCluster');
    });

    await step(
      "a cluster comes from that one's backup, in a borrowed VPC with a borrowed role and a private zone",
      async () => {
        const theirs = await theirVpc(aws);
        const elsewhere = (await aws.ec2.createVpc({ CidrBlock: '172.21.0.0/16' })).Vpc.VpcId;
        await hostedZone(aws, 'corp.example', theirs.vpcId);
        await hostedZone(aws, 'other.example', elsewhere);
        const Statement = [{ Effect: 'Allow', Principal: { Service: 'ec2.amazonaws.com' }, Action: 'sts:AssumeRole' }];
        const AssumeRolePolicyDocument = JSON.stringify({ Version: '2012-10-17', Statement });
        await aws.iam.createRole({ RoleName: 'lent', AssumeRolePolicyDocument });
        await aws.iam.createInstanceProfile({ InstanceProfileName: 'lent' });
        await aws.iam.addRoleToInstanceProfile({ InstanceProfileName: 'lent', RoleName: 'lent' });

        const [backup] = (await visit('listBackups')).items;
        const subnets = [
          { zone: 'us-east-1a', type: 'private', id: theirs.privateId },
          { zone: 'us-east-1a', type: 'private', name: 'new', cidr: '172.20.9.0/24', egress: theirs.natId },
        ];
        const spec = specOf('guest', {
          network: { vpcId: theirs.vpcId, egress: 'external', subnets },
          api: { loadBalancer: 'internal' },
          dns: { provider: 'route53', zone: 'corp.example', private: true },
          workers: [{ name: 'default', min: 1, max: 1, instanceProfile: 'lent', volumeKmsKeyId: keyArn }],
        });
        await succeed(cloud, 'POST', `/clusters?fromBackup=${backup.id}&at=${at}`, spec);
        await purge(cloud, 'guest');
      },
    );

    await step(
      'a cluster with public addresses joins a private zone, and the sweep deletes it when its time is up',
      async () => {
        const dns = { provider: 'route53', zone: 'other.example', private: true };
        const spec = { ...SMALL, dns, api: { loadBalancer: 'both' } };
        await apply(cloud, 'brief', { ...spec, lifecycle: { ttl: '1s', deletionProtection: true } });
        await start(cloud, 'PUT', '/clusters/brief', specOf('brief', { ...spec, lifecycle: { ttl: '1s' } }));
        await until(async () => (await http(cloud, 'GET', '/clusters/brief')).status === 404, 600);
      },
    );

    await step('an operation is cancelled, and a failed create rolls itself back', async () => {
      await start(cloud, 'PUT', '/clusters/stopped', specOf('stopped', SMALL));
      await visit('cancelOperation', { name: 'stopped' });
      await purge(cloud, 'stopped');

      await setMachineFaults(aws.ssm, [{ kind: 'phase-fails', phase: 'etcd' }]);
      const spec = specOf('failing', { ...SMALL, lifecycle: { onFailure: 'delete' } });
      expect((await ended(cloud, await start(cloud, 'PUT', '/clusters/failing', spec))).status).toBe('failed');
      await until(async () => (await http(cloud, 'GET', '/clusters/failing')).status === 404);
    });

    await step(
      'every route and every function was reached, and AWS would have refused none of their calls',
      async () => {
        expect(Object.keys(routes).filter((name) => !visited.has(name))).toEqual([]);
        const evidence = await cloud.evidence();
        const { denials, used } = await judge(evidence);
        expect(Object.keys(evidence.functions).filter((name) => !used.has(name))).toEqual([]);
        expect(denials).toEqual([]);
      },
    );
  },
  12 * 1_200_000,
);

import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { resolveMachines } from '../../../lib/inspect/preflight/machines';
import { backupResources } from '../../../lib/resources/backup';
import { computeResources } from '../../../lib/resources/compute';
import { identityResources } from '../../../lib/resources/identity';
import { Bucket } from '../../../lib/store/bucket/bucket';
import { startEndpoint } from '../../support/endpoint';
import { contextOf, converge, createTestBucket, recordOf, testStack } from '../../support/resources';

export const resources = [...identityResources, ...backupResources, ...computeResources];
export const READ_ONLY = 'arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess';
export const stack = { ...testStack, allowed: { ...testStack.allowed, policies: [READ_ONLY] } };
export const fast = { stack, secondMs: 10 };

/** An endpoint with a network that stands ready, so that only the machines' resources are under test. */
export async function startWorld(options = {}) {
  const endpoint = await startEndpoint({ timeScale: 100, ...options });
  const { ec2, iam } = endpoint.context.aws;
  const folder = mkdtempSync(join(tmpdir(), 'slipway-agent-'));
  process.env.SLIPWAY_AGENT_BUNDLE = join(folder, 'agent.js');
  const deployAgent = (text) => writeFileSync(process.env.SLIPWAY_AGENT_BUNDLE, text);
  deployAgent('first');
  await createTestBucket();
  const PolicyDocument = JSON.stringify({
    Version: '2012-10-17',
    Statement: [{ Effect: 'Allow', Action: '*', Resource: '*' }],
  });
  await iam.createPolicy({ PolicyName: 'slipway-boundary', PolicyDocument });

  const { VpcId } = (await ec2.createVpc({ CidrBlock: '10.0.0.0/16' })).Vpc;
  const { InternetGatewayId } = (await ec2.createInternetGateway({})).InternetGateway;
  await ec2.attachInternetGateway({ InternetGatewayId, VpcId });
  const zones = ['us-east-1a', 'us-east-1b', 'us-east-1c'];
  const subnets = [];
  for (const type of ['private', 'public']) {
    for (const zone of zones) {
      const cidr = `10.0.${subnets.length}.0/24`;
      const { Subnet } = await ec2.createSubnet({ VpcId, CidrBlock: cidr, AvailabilityZone: zone });
      subnets.push({ name: `${type}-${zone}`, zone, type, cidr, id: Subnet.SubnetId });
    }
  }
  const network = { zones, cidrs: ['10.0.0.0/16'], subnets };
  const newGroup = async (GroupName) =>
    (await ec2.createSecurityGroup({ VpcId, GroupName, Description: GroupName })).GroupId;
  const state = {
    vpc: { id: VpcId },
    'security-group/control-plane': { id: await newGroup('members') },
    'security-group/worker': { id: await newGroup('workers') },
    'load-balancer/public': { id: 'balancer', dnsName: 'api.elb.test' },
  };
  const bucket = new Bucket(stack.bucket);
  const check = (record, more = {}, where = network) => resolveMachines({ ...record, stack, bucket, ...more }, where);

  return {
    endpoint,
    aws: endpoint.context.aws,
    bucket,
    network,
    newGroup,
    deployAgent,
    check,
    newRecord: (spec = {}, fields = {}) => recordOf(spec, { state: structuredClone(state), ...fields }),
    /** Preflight, then every resource. */
    async apply(record, spec?, more = {}) {
      if (spec) record.spec = recordOf(spec).spec;
      const { machines, problems } = await check(record, more);
      expect(problems).toEqual([]);
      record.resolved = { ...network, ...machines };
      return converge(resources, record, fast);
    },
    async stop() {
      await endpoint.stop();
      rmSync(folder, { recursive: true });
    },
  };
}

/** What a plan would list, by key. */
export async function plan(record) {
  const context = contextOf(record, stack);
  const found = {};
  for (const resource of resources) {
    const seen = await resource.observe(context);
    for (const desired of resource.desired(context.cluster)) {
      const match = seen.filter(({ key }) => key === desired.key);
      const details =
        match.length === 1
          ? resource.diff(context, desired, match[0]).map((each) => each.detail)
          : [`${match.length} of it`];
      if (details.length > 0) found[desired.key] = details;
    }
  }
  return found;
}

export async function eventually(check) {
  for (const deadline = Date.now() + 30_000; ; await new Promise((resolve) => setTimeout(resolve, 50))) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

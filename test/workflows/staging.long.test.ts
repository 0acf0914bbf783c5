// What is staged for whom, and what a cluster gains by it. The makers and the machines are modelled.
import { listen } from '../../local-cloud/bridges/http';
import { standInMakers } from '../../local-cloud/mirror/makers';
import { KUBERNETES_VERSIONS } from '../../local-cloud/tools';
import { type Cloud, startCloud } from '../support/cloud';
import { accountOf, apply, ended, expectAccount, http, purge, SMALL, specOf, start, until } from '../support/workflows';

jest.setTimeout(600_000);

const PRIVATE = { ...SMALL, network: { egress: 'single-nat' } };
const [OLD, NEW] = [...KUBERNETES_VERSIONS].sort();

let cloud: Cloud;
let makers;
let before;
let asked: string[];
let isAway: (url: string) => boolean;

beforeAll(async () => {
  const standIns = standInMakers(() => 0);
  makers = await listen(async (request, body) => {
    asked.push(request.url);
    return isAway(request.url) ? { status: 503, headers: {}, body: Buffer.alloc(0) } : standIns(request, body);
  });
  cloud = await startCloud({ makersUrl: makers.url });
  before = await accountOf(cloud);
});
afterAll(async () => {
  makers?.stop();
  await cloud?.stop();
});
beforeEach(() => {
  [asked, isAway] = [[], () => false];
});
afterEach(async () => {
  await cloud.faults([]);
  const { body } = await http(cloud, 'GET', '/clusters');
  await Promise.all(body.items.map(({ name }) => purge(cloud, name)));
  await expectAccount(cloud, before);
});

async function listed(Prefix: string) {
  const { Contents = [] } = await cloud.clients.s3.listObjectsV2({ Bucket: cloud.stack.bucket, Prefix });
  return Contents.map(({ Key }) => Key);
}
const sets = async () => [...new Set((await listed('staged/')).map((key) => key.split('/')[1]))];
const endpoints = async () => (await accountOf(cloud)).vpcEndpoints;

async function memberReport(name: string) {
  const keys = (await listed(`clusters/${name}-`)).filter((key) => key.endsWith('/boot.json'));
  const read = async (Key) =>
    (await cloud.clients.s3.getObject({ Bucket: cloud.stack.bucket, Key })).Body.transformToString();
  const reports = (await Promise.all(keys.map(read))).map((text) => JSON.parse(text));
  return reports.find(({ role }) => role === 'control-plane');
}

test("a second cluster's API server starts without a NAT gateway or a maker, and the files go with the last cluster", async () => {
  await apply(cloud, 'first', SMALL);
  const staged = await listed('staged/');
  for (const part of [
    'node.tar.gz',
    '/kubelet',
    '/kubeadm',
    'containerd-static',
    '/kube-apiserver/',
    '/etcd/',
    '/pause/',
  ]) {
    expect(staged.join('\n')).toContain(part);
  }

  asked = [];
  await cloud.faults([
    { service: 'ec2', action: 'CreateRoute', containing: 'NatGatewayId', error: 'InvalidNatGatewayID.NotFound' },
  ]);
  const create = await start(cloud, 'PUT', '/clusters/second', specOf('second', PRIVATE));
  const waiting = await until(async () => {
    const report = await memberReport('second');
    return report?.waitingFor === "the subnet's way out" && report;
  });
  expect(waiting).toMatchObject({ status: 'running' });
  expect(waiting.phases.slice(-2).map(({ name }) => name)).toEqual(['api-server', 'cluster']);
  await cloud.faults([]);
  expect(await ended(cloud, create)).toMatchObject({ status: 'succeeded' });
  expect(asked).toEqual([]);

  await purge(cloud, 'first');
  expect(await listed('staged/')).toEqual(staged);
});

test('a maker that is away fails no create, and the next apply stages only what was missing', async () => {
  isAway = (url) => url.includes('get.helm.sh');
  const { notes } = await apply(cloud, 'patient', SMALL);
  expect(notes.join()).toMatch(/1 of \d+ downloads could not be staged \(.*helm.*HTTP 503\)/);

  [asked, isAway] = [[], () => false];
  expect((await apply(cloud, 'patient', SMALL)).notes.join()).not.toContain('staged');
  expect(asked).toEqual([expect.stringMatching(/helm.*sha256sum$/), expect.stringMatching(/helm.*\.tar\.gz$/)]);
});

test("an upgrade stages its version and lets the old one's go, and a mirror lets all go", async () => {
  await apply(cloud, 'moving', { ...SMALL, kubernetesVersion: OLD });
  await apply(cloud, 'moving', { ...SMALL, kubernetesVersion: NEW });
  expect(await sets()).toEqual([`kubernetes-v${NEW}-linux-amd64`, expect.stringMatching(/^node-/)]);

  const network = { ...SMALL.network, mirror: 'https://mirror.example.com' };
  await apply(cloud, 'moving', { ...SMALL, kubernetesVersion: NEW, network });
  expect(await listed('staged')).toEqual([]);
});

test.each(['VpcEndpointLimitExceeded', 'UnauthorizedOperation'])(
  'a cluster that is refused its S3 endpoint with %s is valid without',
  async (error) => {
    await cloud.faults([{ service: 'ec2', action: 'CreateVpcEndpoint', error }]);
    const { notes } = await apply(cloud, 'refused', PRIVATE);
    expect(notes.join()).toContain(`AWS refused an S3 endpoint (${error})`);
    await cloud.faults([]);
    expect((await http(cloud, 'GET', '/clusters/refused/validation')).body).toMatchObject({ valid: true });
    expect(await endpoints()).toEqual([]);
  },
);

test("an S3 endpoint that was deleted is made again, unless the user's own has taken its place", async () => {
  const { ec2 } = cloud.clients;
  await apply(cloud, 'edited', PRIVATE);
  const [first] = await endpoints();
  await ec2.deleteVpcEndpoints({ VpcEndpointIds: [first.VpcEndpointId as string] });
  await apply(cloud, 'edited', PRIVATE);
  const [second] = await endpoints();
  expect(second).toMatchObject({ VpcEndpointType: 'Gateway', RouteTableIds: first.RouteTableIds });

  const { VpcEndpointId, VpcId, ServiceName, RouteTableIds } = second;
  await ec2.deleteVpcEndpoints({ VpcEndpointIds: [VpcEndpointId as string] });
  const own = await ec2.createVpcEndpoint({ VpcEndpointType: 'Gateway', VpcId, ServiceName, RouteTableIds } as never);
  expect((await apply(cloud, 'edited', PRIVATE)).notes.join()).toContain('RouteAlreadyExists');
  expect(await endpoints()).toMatchObject([{ VpcEndpointId: own.VpcEndpoint.VpcEndpointId }]);
  await ec2.deleteVpcEndpoints({ VpcEndpointIds: [own.VpcEndpoint.VpcEndpointId] });
});

test("the S3 endpoint serves a zone that is added, and goes when the way out becomes the user's", async () => {
  const specWith = (zones: string[], egress = 'single-nat') => ({ ...SMALL, network: { egress, zones } });
  await apply(cloud, 'grown', specWith(['us-east-1a']));
  await apply(cloud, 'grown', specWith(['us-east-1a', 'us-east-1b']));
  expect((await endpoints())[0].RouteTableIds).toHaveLength(2);

  await apply(cloud, 'grown', specWith(['us-east-1a', 'us-east-1b'], 'external'));
  expect(await endpoints()).toEqual([]);
});

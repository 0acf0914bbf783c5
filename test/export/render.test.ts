import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { writeExport } from '../../lib/cli/export-folder';
import { renderers, STAYS_WITH_SLIPWAY } from '../../lib/export/renderers';
import { block, call } from '../../lib/export/renderers/hcl';
import { renderTerraform } from '../../lib/export/terraform';
import { seedOf } from '../../lib/protocol/user-data';
import { allResources } from '../../lib/resources';
import { blueprintOf } from '../../lib/resources/shared/blueprint';
import { recordOf, testStack } from '../support/resources';
import { tofuIn } from '../support/tofu';
import { WIDE } from './fixtures';

const zone = 'us-east-1a';
const image = { id: 'ami-0123456789abcdef0', rootDevice: '/dev/sda1' };

function blueprint(spec, network) {
  const resolved = {
    zones: [zone],
    cidrs: ['10.1.0.0/16', '10.2.0.0/16'],
    kubernetesVersion: '1.34.3',
    agentSha256: 'a'.repeat(64),
    issuerUrl: 'https://issuer.example.com/demo',
    images: new Proxy({}, { get: () => image }),
    ...network,
  };
  return blueprintOf(recordOf(spec, { resolved }), testStack);
}

const wide = blueprint(WIDE, {
  s3Endpoint: true,
  subnets: WIDE.network.subnets.map((subnet) => ({ name: subnet.type, ...subnet })),
  dns: { name: 'api.corp.example', zoneId: 'Z1', private: true },
});
const borrowed = blueprint(
  {
    network: { vpcId: 'vpc-0123456789abcdef0', egress: 'public' },
    api: { allowedCidrs: ['pl-0123456789abcdef0'], auditLogs: {} },
    controlPlane: {
      instanceProfile: 'theirs',
      volumeKmsKeyId: 'alias/volumes',
      etcdVolume: { kmsKeyId: '11111111-2222-3333-4444-555555555555' },
    },
  },
  { subnets: [{ name: 'public', zone, type: 'public', cidr: '10.1.0.0/24', id: 'subnet-0123456789abcdef0' }] },
);

const textOf = ({ files }, path = '') =>
  files
    .filter((file) => file.path.endsWith(path))
    .map(({ content }) => content)
    .join('\n');
const resourceIn = (text, type, name) => new RegExp(`^resource "${type}" "${name}" {.*?^}`, 'ms').exec(text)?.[0];

let folder: string;
beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'slipway-export-'));
});
afterEach(() => rmSync(folder, { recursive: true, force: true }));

test('every kind of resource is either rendered or listed as staying with Slipway', () => {
  const covered = [
    ...renderers.map(({ resource }) => resource.kind),
    ...STAYS_WITH_SLIPWAY.flatMap(({ kinds }) => kinds),
  ];
  expect(covered.sort()).toEqual(allResources.map(({ kind }) => kind).sort());
});

test('every renderer reads every prop of its resource', () => {
  // These steer Slipway's own calls, and are no setting in AWS.
  const notSettings = [
    'security-rules exclusive',
    'role olderPolicy',
    'target-group scheme',
    'launch-template spot',
    'launch-template onDemand',
    'instance-group profile',
    'instance-group ownTagKeys',
  ];
  const scope = new Proxy(
    { cluster: wide, seen: undefined, securityRules: [] },
    { get: (all, name) => (name in all ? all[name] : () => 'x') },
  );
  const unread = renderers.flatMap(({ resource, render }) => {
    const [given, read] = [new Set<string>(), new Set()];
    for (const { props } of [wide, borrowed].flatMap((cluster) => resource.desired(cluster))) {
      for (const name of Object.keys(props)) given.add(name);
      render(new Proxy(props as object, { get: (all, name) => read.add(name) && all[name] }), scope as never);
    }
    expect([resource.kind, given.size > 0]).toEqual([resource.kind, true]);
    return [...given].filter((name) => !read.has(name)).map((name) => `${resource.kind} ${name}`);
  });
  expect(unread).toEqual(notSettings);
});

test('OpenTofu passes the layout and the arguments of every kind', async () => {
  writeExport(folder, renderTerraform(wide).files);
  const seen = new Map([['launch-template/control-plane-1', { id: 'lt-1', label: '', item: {} }]]);
  const { files } = renderTerraform(borrowed, { state: {}, seen, securityRules: [] });
  // Only a root module may import.
  writeExport(
    join(folder, 'borrowed'),
    files.filter(({ path }) => path !== 'imports.tf'),
  );
  // One run checks both, since the provider is slow to load.
  writeFileSync(join(folder, 'more.tf'), `${block('module', ['borrowed'], { source: './borrowed' })}\n`);
  const tofu = await tofuIn(folder);
  await tofu.run('fmt', '-check', '-diff', '-recursive');
  await tofu.init();
  expect(await tofu.validate()).toContain('The configuration is valid.');
}, 300_000);

test('OpenTofu reads any text back as it was, as a key and as a value', async () => {
  const piece = fc.constantFrom(...'$%{}"\\\n\r\t\0\x7f#~ aü名😀', '${', '%{', '$${', '%%{', 'for', 'null', '/*');
  const texts = fc.sample(fc.string({ unit: piece, maxLength: 8 }), { seed: 7, numRuns: 500 });
  const value = Object.fromEntries(['for', ...texts].map((text) => [text, text]));
  writeFileSync(join(folder, 'main.tf'), `${block('output', ['texts'], { value: call('jsonencode', value) })}\n`);
  const tofu = await tofuIn(folder);
  await tofu.checkFormat();
  await tofu.apply();
  expect(JSON.parse(JSON.parse(await tofu.run('output', '-json', 'texts')))).toEqual(value);
});

test('resources refer to one another, and depends_on is only for the internet gateway', () => {
  const text = textOf(renderTerraform(wide), '.tf');
  expect(resourceIn(text, 'aws_subnet', 'public')).toContain('= aws_vpc.this.id');
  expect(resourceIn(text, 'aws_subnet', 'private')).toContain(
    'aws_vpc_ipv4_cidr_block_association._10_2_0_0_16.vpc_id',
  );
  const waiting = text.split(/^resource /m).filter((each) => each.includes('depends_on'));
  expect(waiting.map((each) => each.split(' {')[0])).toEqual(['"aws_nat_gateway" "us_east_1a"', '"aws_lb" "public"']);
  for (const each of waiting) expect(each).toContain('depends_on = [aws_internet_gateway.this]');
  expect(resourceIn(text, 'aws_nat_gateway', 'us_east_1a')).toMatch(/"slipway:resource" += "nat-gateway\/us-east-1a"/);
});

test("what is borrowed is not declared, and users' files and scripts stay out", () => {
  expect(textOf(renderTerraform(borrowed))).not.toMatch(/resource "aws_(vpc|subnet)"/);
  expect(textOf(renderTerraform(wide))).not.toContain('a-users-secret');
});

test('the README says what stays with Slipway, and that a new export is no cluster', () => {
  expect(textOf(renderTerraform(wide), 'README.md')).toMatch(/never join.*Keys:.*Bootstrap:.*Day two:/s);
});

test('a half-built cluster imports what it has, and names the rest', () => {
  const state = { 'machine-config/data': { id: 'configs/data.json', sha256: 'b'.repeat(64) } };
  const seen = new Map([['vpc', { id: 'vpc-1', label: '', item: {} }]]);
  const result = renderTerraform(wide, { state, seen, securityRules: [] });
  expect(result.imports).toBe(1);
  expect(textOf(result, 'imports.tf')).toContain('to = aws_vpc.this\n  id = "vpc-1"');
  expect(result.notes.join()).toMatch(/will plan to create: .*aws_subnet.public/);
  expect(seedOf(textOf(result, 'user-data/data.sh'))).toMatchObject({ configKey: 'configs/data.json' });
});

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { fileReferences, uploadUrl } from '../../lib/spec/files';
import { clusterJsonSchema } from '../../lib/spec/json-schema';
import { parseCluster } from '../../lib/spec/read/parse';
import { LIMITS } from '../../lib/spec/values/limits';
import { problemsOf, SEED, specOf, textOf } from './support';

const HEAD = 'metadata:\n  name: demo\n';
const EXAMPLES = join(__dirname, '../../examples');
const FULL = `${HEAD}spec:
  region: us-east-1
  kubernetesVersion: 1.37
  tags: {account: 012345678901, release: 1.10, empty: }
  network:
    vpcId: vpc-0abc
    subnets:
      - {zone: us-east-1a, type: private, cidr: 10.0.32.0/19, id: subnet-0abc, egress: nat-0abc}
    mirror: https://mirror.example.com
  api:
    loadBalancer: internal
    allowedCidrs: [10.0.0.0/8, pl-0abc]
    oidc: {issuerUrl: "https://id.example.com", clientId: kubectl, groupsClaim: groups}
    extraArgs: {event-ttl: 168h}
    auditPolicy: ./audit.yaml
  dns: {provider: route53, zone: example.com.}
  controlPlane: {etcdVolume: {kmsKeyId: null}, userData: [a, b]}
  workers:
    - &base
      name: one
      min: 5
      taints: ["a=b:NoSchedule", {key: c, effect: NoExecute}, {key: d, value: 1, effect: NoExecute}]
      files: [{path: /etc/motd, source: ./motd, mode: 0600}]
      volumes: [{size: 10, mountPath: /data}]
      userData: echo "$(date)"
      kubelet: {extraArgs: {max-pods: 50, fail-swap-on: false}}
    - {<<: *base, name: two, files: }
  access: [{principal: "arn:aws:iam::123456789012:role/dev", role: edit, namespaces: [web]}]
  iam: {serviceAccounts: [{namespace: web, name: app, policyArns: ["arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"]}]}
  addons:
    - {name: ebs-csi, enabled: false}
    - {name: ingress, manifest: "https://example.com/ingress.yaml"}
    - {name: web, chart: {repo: "https://charts.example.com", name: web, version: 1.20, values: {a: null, b: 1}}}
`;

describe('accepted specs', () => {
  test('a name is enough, and what the stack decides stays open', () => {
    const { spec } = parseCluster(HEAD).cluster;
    expect(spec).toMatchObject({
      network: { cidr: '10.0.0.0/16', egress: 'nat', cni: 'cilium' },
      controlPlane: { count: 1, instanceType: 't3.medium', volumeSize: 40, etcdVolume: { size: 20, kmsKeyId: null } },
      workers: [{ name: 'default', instanceTypes: ['t3.medium'], min: 2, max: 2, image: 'al2023' }],
      backup: { enabled: true, every: '15m', keep: '7d' },
    });
    expect([spec.region, spec.kubernetesVersion, spec.network.zones]).toEqual([undefined, undefined, undefined]);
  });

  test('an unquoted number is text as it was spelt', () => {
    const { spec } = parseCluster(FULL).cluster;
    expect(spec.tags).toEqual({ account: '012345678901', release: '1.10', empty: '' });
    expect(spec.workers[0].files[0].mode).toBe('0600');
    expect(spec.workers[0].kubelet.extraArgs).toEqual({ 'max-pods': '50', 'fail-swap-on': 'false' });
    expect(spec.addons[2].chart).toMatchObject({ version: '1.20', values: { a: null, b: 1 } });
    expect(problemsOf(`${HEAD}spec: {kubernetesVersion: 1.40}`)[0].message).toMatch(/^1\.40 is not supported/);
    expect(specOf({ kubernetesVersion: 'v1.37.0' }).kubernetesVersion).toBe('1.37.0');
  });

  test('each way to write a field gives one shape', () => {
    const { spec } = parseCluster(FULL).cluster;
    expect(spec.workers[1]).toMatchObject({
      name: 'two',
      max: 5,
      files: [],
      taints: ['a=b:NoSchedule', 'c:NoExecute', 'd=1:NoExecute'],
      userData: ['echo "$(date)"'],
    });
    expect([spec.network.cidr, spec.dns.zone]).toEqual([undefined, 'example.com']);
  });

  test('the examples and a full spec parse again to themselves', () => {
    for (const input of [
      FULL,
      ...readdirSync(EXAMPLES)
        .filter((name) => name.endsWith('.yaml'))
        .map((name) => readFileSync(join(EXAMPLES, name))),
    ]) {
      const { cluster } = parseCluster(input);
      expect(parseCluster(JSON.stringify(cluster)).cluster).toEqual(cluster);
    }
  });

  test.each([
    ['a BOM', Buffer.from(`\ufeff${FULL}`)],
    ['CRLF', Buffer.from(FULL.replaceAll('\n', '\r\n'))],
    ['UTF-16 LE', Buffer.from(`\ufeff${FULL}`, 'utf16le')],
    ['UTF-16 BE without a BOM', Buffer.from(FULL, 'utf16le').swap16()],
    ['empty documents', `---\n# nothing\n---\n${FULL}---\n`],
  ])('%s reads like a clean file', (_name, input) => {
    expect(parseCluster(input).cluster).toEqual(parseCluster(FULL).cluster);
  });

  test('a version past its end of life gets a warning', () => {
    const warningsOn = (day) => parseCluster(textOf({ kubernetesVersion: '1.35' }), { now: new Date(day) }).warnings;
    expect(warningsOn('2027-02-28')).toEqual([]);
    expect(warningsOn('2027-03-01')).toMatchObject([{ path: 'spec.kubernetesVersion' }]);
  });

  test('file references can be replaced by uploads', () => {
    const { cluster } = parseCluster(FULL);
    const local = fileReferences(cluster.spec).filter(({ kind }) => kind === 'local');
    expect(local.map(({ path }) => path)).toEqual(['spec.api.auditPolicy', 'spec.workers[0].files[0].source']);
    for (const reference of local) reference.set(uploadUrl('a'.repeat(64)));
    const { spec } = parseCluster(JSON.stringify(cluster)).cluster;
    expect(fileReferences(spec).map(({ kind }) => kind)).toEqual(['upload', 'upload', 'https']);
  });

  test('two specs share no default', () => {
    specOf().api.allowedCidrs.push('1.2.3.4/32');
    specOf().workers[0].kubelet.extraArgs.v = '9';
    expect([specOf().api.allowedCidrs, specOf().workers[0].kubelet.extraArgs]).toEqual([['0.0.0.0/0'], {}]);
  });

  test('the JSON Schema describes every field', () => {
    const bare = (node) =>
      typeof node !== 'object' || node === null
        ? []
        : [
            ...Object.keys(node.properties ?? {}).filter((key) => !node.properties[key].description),
            ...Object.values(node).flatMap(bare),
          ];
    expect(bare(clusterJsonSchema())).toEqual([]);
    expect(clusterJsonSchema().required).toEqual(['metadata']);
  });
});

describe('refused specs', () => {
  test('every problem comes at once, with its path and line', () => {
    const text = `${HEAD}spec:\n  controlPlane:\n    count: 2\n    instanceTyp: t3.large\n  network:\n    podCidr: 10.0.0.0/12\n  workers:\n    - min: 3\n      max: 1\n      spot: maybe\n`;
    expect(problemsOf(text)).toEqual([
      { path: 'spec.controlPlane.count', line: 5, message: 'must be one of 1, 3, 5, but is 2' },
      { path: 'spec.controlPlane.instanceTyp', line: 6, message: 'unknown key; did you mean "instanceType"?' },
      { path: 'spec.network.podCidr', line: 8, message: '10.0.0.0/12 overlaps 10.0.0.0/16 (spec.network.cidr)' },
      { path: 'spec.workers[0].min', line: 10, message: '3 is more than max, which is 1' },
      { path: 'spec.workers[0].spot', line: 12, message: 'must be true or false, but is "maybe"' },
    ]);
  });

  test('a bad value is not also blamed for what its default would cause', () => {
    const network = { cidr: '172.20.0.0', subnets: [{ zone: 'us-east-1a', cidr: '172.20.0.0/20' }] };
    expect(problemsOf(textOf({ network })).map(({ path }) => path)).toEqual(['spec.network.cidr']);
  });

  test('a subnet and the service range that overlap are both named', () => {
    const network = {
      cidr: '172.20.0.0/16',
      serviceCidr: '172.20.0.0/19',
      subnets: [{ zone: 'us-east-1a', cidr: '172.20.0.0/18' }],
    };
    expect(problemsOf(textOf({ network }))[0].message).toMatch('172.20.0.0/19 overlaps 172.20.0.0/18');
    for (const cni of ['cilium', 'calico', 'none']) expect(problemsOf(textOf({ network: { cni } }))).toEqual([]);
  });

  const principal = 'arn:aws:iam::123456789012:role/dev';
  const borrowed = { vpcId: 'vpc-1', subnets: [{ zone: 'us-east-1a', id: 'subnet-1' }] };
  test.each([
    ['cni', 'belongs under spec.network', { cni: 'none' }],
    ['tags.aws:x', 'reserved', { tags: { 'aws:x': 'y' } }],
    ['tags.a', 'control characters', { tags: { a: '\u001b[2J' } }],
    ['network.cidr', 'write 10.0.0.0/16', { network: { cidr: '10.0.0.1/16' } }],
    ['network.cidr', 'no room', { network: { cidr: '10.0.0.0/26' }, controlPlane: { count: 3 } }],
    ['network.podCidr', 'for 2 nodes', { network: { podCidr: '100.96.0.0/23' } }],
    ['network.zones[0]', 'not in the region', { region: 'eu-west-1', network: { zones: ['us-east-1a'] } }],
    ['network.mirror', 'this URL is not', { network: { mirror: 'https://me:secret@example.com' } }],
    ['api.loadBalancer', 'needs a public subnet', { network: borrowed }],
    ['api.extraArgs.etcd-servers', 'Slipway sets', { api: { extraArgs: { 'etcd-servers': 'x' } } }],
    ['api.extraArgs.--v', 'without its dashes', { api: { extraArgs: { '--v': '2' } } }],
    ['dns.name', 'not in the zone', { dns: { provider: 'route53', zone: 'a.com', name: 'api.ba.com' } }],
    ['workers[1].name', 'used twice', { workers: [{}, {}] }],
    ['workers[0].name', 'reserved', { workers: [{ name: 'control-plane-1' }] }],
    ['workers[0].subnets', 'not in spec.network.subnets', { workers: [{ subnets: ['x'] }] }],
    ['workers[0].taints[0]', 'not a taint', { workers: [{ taints: ['a=b'] }] }],
    ['workers[0].taints[0].effect', 'is required', { workers: [{ taints: [{ key: 'a' }] }] }],
    ['workers[0].files[0].path', 'absolute path', { workers: [{ files: [{ path: '/a/../b', content: '' }] }] }],
    ['workers[0].volumes[0].mountPath', 'would hide', { workers: [{ volumes: [{ size: 1, mountPath: '/var' }] }] }],
    ['workers[0].kubelet.extraArgs.v', 'spaces', { workers: [{ kubelet: { extraArgs: { v: '2 --node-ip=x' } } }] }],
    ['access[0].groups[0]', 'reserved', { access: [{ principal, groups: ['system:masters'] }] }],
    ['addons[0].name', 'did you mean "metrics-server"', { addons: [{ name: 'metric-server' }] }],
    ['backup.every', 'not a duration', { backup: { every: 15 } }],
  ])('spec.%s: %s', (path, message, spec) => {
    expect(problemsOf(textOf(spec))).toMatchObject([
      { path: `spec.${path}`, message: expect.stringContaining(message) },
    ]);
  });

  const doubling = Array.from({ length: 25 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join('\n');
  test.each([
    ['is empty', '# nothing\n'],
    ['is required', 'kind: Cluster'],
    ['not valid YAML', 'a: [1\nb: 2'],
    ['no-break space', `kind:\u00a0Cluster\n${HEAD}`],
    ['given twice', `${HEAD}${HEAD}`],
    ['document 2 cannot be used', `${HEAD}---\n${HEAD}`],
    ['not text', Buffer.from([0x61, 0x62, 0xff])],
    ['not allowed', `${HEAD}__proto__: {}`],
    [`limit is ${LIMITS.fileBytes}`, '#'.repeat(LIMITS.fileBytes + 1)],
    [`limit is ${LIMITS.acceptedBytes}`, textOf({ workers: [{ userData: 'x'.repeat(LIMITS.acceptedBytes) }] })],
    [`${LIMITS.depth} levels`, '['.repeat(100_000)],
    [`${LIMITS.depth} levels`, 'a: &a [*a]'],
    [`${LIMITS.values} values`, `a0: &a0 x\n${doubling}`],
    [`${LIMITS.aliases} aliases`, `a: &a x\nb: [${'*a,'.repeat(LIMITS.aliases + 1)}]`],
    ['slipway import c.yaml', 'apiVersion: kops/v1alpha2\nkind: Cluster'],
    ['an eksctl ClusterConfig', '{"apiVersion": "eksctl.io/v1alpha5"}'],
    ['an OpenShift install-config', 'apiVersion: v1\nbaseDomain: example.com'],
    ['a Kubify', 'cluster_name = "a"\nmaster = {\n  count = 3\n}\n'],
  ])('the file: %s', (message, input) => {
    expect(problemsOf(input, { fileName: 'c.yaml' })).toMatchObject([{ message: expect.stringContaining(message) }]);
  });

  test('any damage gives a spec that parses to itself, or problems that are safe to print', () => {
    const insert = fc.oneof(fc.string({ unit: 'binary', maxLength: 4 }), fc.constantFrom(...'[]{}:,&*!|"\n\u001b-'));
    const damage = fc.property(fc.nat(FULL.length), fc.nat(12), insert, (at, cut, text) => {
      const damaged = FULL.slice(0, at) + text + FULL.slice(at + cut);
      const problems = problemsOf(damaged);
      expect(problems.map(({ path, message }) => path + message).join('')).not.toMatch(/\p{Cc}/u);
      if (problems.length > 0) return;
      const { cluster } = parseCluster(damaged);
      expect(parseCluster(JSON.stringify(cluster)).cluster).toEqual(cluster);
    });
    fc.assert(damage, SEED);
  });
});

test('the creator goes only if an admin of the whole cluster remains', () => {
  const principal = 'arn:aws:iam::123456789012:role/ops';
  const pathsOf = (...access) => problemsOf(textOf({ creatorAccess: 'none', access })).map(({ path }) => path);
  for (const lesser of [[], [{ principal, role: 'edit' }], [{ principal, role: 'admin', namespaces: ['web'] }]]) {
    expect(pathsOf(...lesser)).toEqual(['spec.creatorAccess']);
  }
  expect(pathsOf({ principal, role: 'admin' })).toEqual([]);
});

test("the audit log's time is one that CloudWatch offers, and its file stays where the agent reads it", () => {
  expect(specOf({ api: { auditLogs: {} } }).api.auditLogs).toEqual({ cloudWatch: true, keep: '90d' });
  for (const keep of ['100d', '1h', 'long']) {
    expect(problemsOf(textOf({ api: { auditLogs: { keep } } }))).toMatchObject([
      { message: expect.stringContaining('90d, 120d') },
    ]);
  }
  const moved = { api: { auditLogs: {}, extraArgs: { 'audit-log-path': '-' } } };
  expect(problemsOf(textOf(moved))).toMatchObject([{ message: expect.stringContaining('cannot move the audit log') }]);
});

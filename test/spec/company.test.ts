// The fields for a company's network, its add-ons and its groups.
import { X509Certificate } from 'node:crypto';
import { newAuthority } from '../../lib/pki/certificates';
import { cleanCertificates } from '../../lib/spec/certificates';
import { withLaterDefaults, withoutLaterDefaults } from '../../lib/spec/later-fields';
import { parseCluster } from '../../lib/spec/read/parse';
import { textOf } from './support';

const SECRET = 'arn:aws:secretsmanager:us-east-1:123456789012:secret:registry-AbC123';
const parsed = (line: string) => parseCluster(`metadata: {name: shop}\nspec:\n  ${line}\n`);
const account = (fields: string) => `iam: {serviceAccounts: [{namespace: web, name: app, ${fields}}]}`;

test.each([
  ['network: {proxy: {url: "proxy.example.com:3128"}}', 'url: must be an http:// URL with a port'],
  ['network: {proxy: {url: "http://proxy.example.com"}}', 'url: must be an http:// URL with a port'],
  ['network: {proxy: {url: "http://proxy:99999"}}', 'url: must be an http:// URL with a port'],
  ['network: {proxy: {url: "http://p:1", noProxy: ["a.com,b.com"]}}', 'noProxy[0]: must be one name'],
  ['trustedCas: ["https://example.com/ca.pem"]', 'trustedCas[0]: must be a local file'],
  [`registries: [{host: "https://r.example.com", secretArn: "${SECRET}"}]`, 'host: must be a host'],
  [`registries: [{host: r.example.com, secretArn: "${SECRET}*"}]`, "secretArn: must be a secret's whole ARN"],
  [`registries: [{host: r, secretArn: "${SECRET}"}, {host: r, secretArn: "${SECRET}"}]`, 'r is used twice'],
  ['workers: [{onDemand: {base: 1}}]', 'onDemand: needs spot: true'],
  ['workers: [{spot: true, onDemand: {percent: 101}}]', 'onDemand.percent: '],
  ['workers: [{volumeType: io2}]', 'volumeIops: is required for io2'],
  ['workers: [{volumeType: gp2, volumeIops: 3000}]', 'volumeIops: cannot be set for gp2'],
  ['controlPlane: {volumeSize: 8, volumeIops: 5000}', 'volumeIops: must be from 3000 to 4000 for 8 GiB of gp3'],
  ['controlPlane: {volumeThroughput: 1000}', 'needs a volumeIops of at least 4000'],
  ['workers: [{tags: {"slipway:role": control-plane}}]', 'keys under slipway: are reserved'],
  ['workers: [{targetGroupArns: [web]}]', "a target group's ARN"],
  ['addons: [{name: external-dns}]', 'set spec.dns.provider to route53'],
  ['addons: [{name: cert-manger}]', 'did you mean "cert-manager"?'],
  ['addons: [{name: aws-load-balancer-controller, values: {clusterName: x}}]', 'clusterName: cannot be changed'],
  ['addons: [{name: ebs-csi, values: {controller: null}}]', 'k8sTagClusterId: cannot be changed'],
  ['addons: [{name: external-dns, values: {provider: x, txtOwnerId: me}}]', 'txtOwnerId: cannot be changed'],
  ['addons: [{name: external-dns, values: {provider: x, extraArgs: [--txt-prefix=a]}}]', '--txt-prefix cannot be'],
  ['addons: [{name: mine, manifest: a.yaml, values: {a: 1}}]', 'a manifest has no values'],
  [account('statements: [{Effect: Allow, Action: "s3:GetObject"}]'), 'needs either Resource or NotResource'],
  [account('statements: [{Effect: Allow, Action: GetObject, Resource: "*"}]'), 'an action such as s3:GetObject'],
  [account('statements: [{Effect: Allow, Action: "*", Resource: "*", Principal: "*"}]'), 'Principal'],
  [
    account('roleArn: "arn:aws:iam::123456789012:role/a", statements: [{Effect: Deny, Action: "*", Resource: "*"}]'),
    'cannot be added to an existing roleArn',
  ],
])('%s is refused with its line', (line, message) => {
  expect(() => parsed(line)).toThrow(/^line 3: spec\./);
  expect(() => parsed(line)).toThrow(message);
});

test.each([
  'network: {proxy: {url: "http://me:hunter2@proxy:3128"}}',
  `registries: [{host: "me:hunter2@r.example.com", secretArn: "${SECRET}"}]`,
  'registries: [{host: r.example.com, secretArn: hunter2}]',
  `registries: [{host: r.example.com, secretArn: "${SECRET}", password: hunter2}]`,
])('the refusal of %s does not repeat the password', (line) => {
  expect(() => parsed(line)).toThrow(expect.objectContaining({ message: expect.not.stringContaining('hunter2') }));
});

test("a condition may be written as IAM's examples have it, and a catalogue's values as helm reads them", () => {
  const statement =
    '{Effect: Deny, Action: ["s3:*"], Resource: "*", Condition: {Bool: {"aws:SecureTransport": false}}}';
  const [{ statements }] = parsed(account(`statements: [${statement}]`)).cluster.spec.iam.serviceAccounts;
  expect(statements[0].Condition).toEqual({ Bool: { 'aws:SecureTransport': 'false' } });
  const [{ values }] = parsed('addons: [{name: cert-manager, values: {a: no, b: null, tags: {c: 1}}}]').cluster.spec
    .addons;
  expect(values).toEqual({ a: false, b: null, tags: { c: 1 } });
});

test("a spec that uses none of the groups' newer fields is sent without them, and opens with their defaults", () => {
  const { spec } = parsed('workers: [{name: a}]').cluster;
  expect(spec.workers[0]).toMatchObject({ tags: {}, volumeType: 'gp3', targetGroupArns: [] });
  expect(JSON.stringify(withoutLaterDefaults(spec))).not.toMatch(/volumeType|targetGroupArns/);
  expect(withLaterDefaults(withoutLaterDefaults(spec))).toEqual(spec);
});

describe('a file of CAs', () => {
  let first;
  let second;
  beforeAll(async () => {
    [first, second] = await Promise.all(['first', 'second'].map((name) => newAuthority(name)));
  });
  const clean = (file) => cleanCertificates(Buffer.from(file));

  test('is the same however it was saved', () => {
    const pem = clean(first.certificate);
    const saved = [
      `\ufeff${pem.replaceAll('\n', '\r\n')}`,
      `subject=CN = first\n${pem}\n\n# the end`,
      pem.trim().replace(/^/gm, '    '),
      new X509Certificate(pem).raw,
    ];
    expect(saved.map(clean)).toEqual(saved.map(() => pem));
    expect(clean(pem.trim() + second.certificate)).toBe(pem + clean(second.certificate));
  });

  test('is refused with its cause', () => {
    expect(() => clean(`${first.certificate}\n${first.key}`)).toThrow('holds a private key');
    expect(() => clean(first.certificate + second.certificate.slice(0, 200))).toThrow('cut short');
    expect(() => clean(first.certificate.replace(/\n.{64}\n/, '\n'))).toThrow('damaged');
    expect(() => clean(Buffer.from(first.certificate, 'utf16le'))).toThrow('PEM in UTF-8');
    expect(() => clean('')).toThrow('holds no certificate');
  });
});

test('external-dns with rights of its own is warned that a delete cleans only one zone', () => {
  const account = { namespace: 'kube-system', name: 'external-dns', roleArn: 'arn:aws:iam::123456789012:role/dns' };
  const { warnings } = parseCluster(
    textOf({ addons: [{ name: 'external-dns' }], iam: { serviceAccounts: [account] } }),
  );
  expect(JSON.stringify(warnings)).toContain('those in any other zone are yours to remove');
});

import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { parseCluster } from '../../lib/spec/read/parse';
import { startCli } from '../support/cli';

const BASE = `metadata: {name: shop, labels: {env: dev}}
spec:
  tags: {team: a, temporary: "yes"}
  lifecycle: {ttl: 8h}
  workers:
    - {name: web, min: 1, max: 2, instanceTypes: [t3.medium, t3.large]}
    - {name: batch, min: 0, max: 5, spot: true}
  addons:
    - {name: cert-manager, values: {replicaCount: 1, prometheus: {enabled: false}}}
    - {name: dashboard}
`;

const parsed = (...overlays) =>
  parseCluster(BASE, { overlays: overlays.map((input, index) => ({ input, file: `over${index}` })) });
const specWith = (...overlays) => parsed(...overlays).cluster.spec;

test('maps merge by key, groups and add-ons by name, and other lists are replaced', () => {
  const { metadata, spec } = parsed(`metadata: {labels: {env: prod}}
spec:
  tags: {cost: b}
  workers:
    - {name: gpu, min: 0, max: 1}
    - {name: web, max: 9, instanceTypes: [m6i.large]}
  addons: [{name: cert-manager, values: {replicaCount: 3}}]
`).cluster;
  expect(metadata).toEqual({ name: 'shop', labels: { env: 'prod' } });
  expect(spec.tags).toEqual({ team: 'a', temporary: 'yes', cost: 'b' });
  expect(spec.workers).toMatchObject([
    { name: 'web', min: 1, max: 9, instanceTypes: ['m6i.large'] },
    { name: 'batch', spot: true },
    { name: 'gpu' },
  ]);
  expect(spec.addons).toMatchObject([
    { name: 'cert-manager', values: { replicaCount: 3, prometheus: { enabled: false } } },
    { name: 'dashboard' },
  ]);
});

test('null removes a key, a value of a chart, a group or an add-on, and lifts an expiry', () => {
  const spec = specWith(`spec:
  tags: {temporary: null}
  lifecycle: {ttl: ~}
  workers: {batch: null, web: {instanceTypes: null}}
  addons: {dashboard: null, cert-manager: {values: {prometheus: null}}}
`);
  expect(spec.tags).toEqual({ team: 'a' });
  expect(spec.lifecycle.ttl).toBeNull();
  expect(spec.workers).toMatchObject([{ name: 'web', instanceTypes: ['t3.medium'] }]);
  expect(spec.addons).toEqual([{ name: 'cert-manager', enabled: true, values: { replicaCount: 1 } }]);
});

test('an empty map keeps the groups and add-ons, and a null with nothing to remove goes to the chart', () => {
  expect(specWith('spec: {addons: {}, workers: {}}')).toEqual(specWith());
  const forHelm = 'spec: {addons: {dashboard: {values: {resources: null}}}}';
  for (const { addons } of [specWith(forHelm), specWith(forHelm, forHelm)])
    expect(addons[1].values).toEqual({ resources: null });
});

test.each(['[metrics-server]', '{metrics-server: {}}'])(
  'add-ons given as %s are not lost under an overlay',
  (addons) => {
    const overlays = [{ input: 'spec: {addons: [{name: dashboard}]}' }];
    expect(() => parseCluster(`{metadata: {name: a}, spec: {addons: ${addons}}}`, { overlays })).toThrow(
      'a list of maps',
    );
  },
);

test('a password in the place of a registry is not repeated', () => {
  expect(() => specWith('spec: {registries: ["robot:hunter2@registry.example.com"]}')).toThrow('but is this URL');
});

test('the last overlay wins, and one that is empty changes nothing', () => {
  const max = (value) => `spec: {workers: [{name: web, max: ${value}}]}`;
  expect(specWith(max(5), '# nothing yet\n', max(7)).workers[0].max).toBe(7);
  expect(specWith('')).toEqual(specWith());
});

test('a spec laid over itself is the same spec', () => {
  const group = fc.record({ name: fc.constantFrom('a', 'b', 'c', 'default'), max: fc.integer({ min: 2, max: 9 }) });
  fc.assert(
    fc.property(fc.uniqueArray(group, { selector: ({ name }) => name }), (workers) => {
      const input = JSON.stringify({ metadata: { name: 'x' }, spec: { workers } });
      expect(parseCluster(input, { overlays: [{ input, file: 'same' }] }).cluster).toEqual(parseCluster(input).cluster);
    }),
    { seed: 21 },
  );
});

test('text keeps the spelling of the file that gave it', () => {
  expect(specWith('spec:\n  tags: {build: 1.10}\n  workers: {web: {labels: {v: 010}}}')).toMatchObject({
    tags: { build: '1.10' },
    workers: [{ labels: { v: '010' } }, {}],
  });
});

test.each([
  ['spec:\n  workers:\n    - name: batch\n      maxx: 3', /^over0: line 4: spec.workers\[1\].maxx: .*"max"/],
  ['spec:\n  workers:\n    batch:\n      min: lots', /^over0: line 4: spec.workers\[1\].min: /],
  ['spec:\n  workers: [{name: web, max: 0}]', /^line 6: spec.workers\[0\].min: 1 is more than max/],
  ['spec:\n  workers:\n    # - {name: web}\n', /^over0: line 2: spec.workers: has nothing after it/],
  ['spec:\n  workers: {bacth: null}', /^over0: line 2: spec.workers.bacth: cannot be removed.*"batch"/],
  ['spec:\n  addons: [{enabled: false}]', /^over0: line 2: spec.addons\[0\]: needs a name/],
  ['spec:\n  workers:\n    - {name: web}\n    - {name: web}', /^over0: line 4: .*web is used twice/],
  ['spec: [', /^over0: line 1: this is not valid YAML/],
  ['- a', /^over0: line 1: a spec is a map/],
])('a mistake in %j is told with its file and line', (overlay, message) => {
  expect(() => parsed(overlay)).toThrow(message);
});

test("the CLI takes several overlays, however they were saved, and finds each one's files beside it", async () => {
  const folder = mkdtempSync(join(tmpdir(), 'slipway-test-'));
  const check = (...overlays) =>
    startCli(folder, ['check', '-f', 'base.yaml', ...overlays.flatMap((each) => ['--overlay', each]), '--json']).ended;
  try {
    mkdirSync(join(folder, 'prod'));
    writeFileSync(join(folder, 'base.yaml'), BASE);
    writeFileSync(join(folder, 'prod/a.yaml'), '\ufeffspec:\r\n  api:\r\n    auditPolicy: audit.yaml\r\n', 'utf16le');
    writeFileSync(join(folder, 'b.yaml'), 'metadata: {name: shop-prod}');

    expect((await check('prod/a.yaml')).stderr).toMatch(/prod\/a.yaml:3: spec.api.auditPolicy: .*prod\/audit.yaml/);
    writeFileSync(join(folder, 'prod/audit.yaml'), 'kind: Policy');
    expect((await check('prod/a.yaml', 'b.yaml')).json).toMatchObject({
      metadata: { name: 'shop-prod' },
      spec: { api: { auditPolicy: 'audit.yaml' } },
    });
    expect(await check('none.yaml')).toMatchObject({ status: 2, stderr: expect.stringContaining('none.yaml') });
  } finally {
    rmSync(folder, { recursive: true });
  }
});

import KNOWN_FLAGS from '../../lib/spec/checks/known-flags.json';
import { withLaterDefaults, withoutLaterDefaults } from '../../lib/spec/later-fields';
import { parseCluster } from '../../lib/spec/read/parse';
import { flagsInHelp } from './flags-in-help';

const parse = (spec) => parseCluster(JSON.stringify({ metadata: { name: 'a' }, spec }));
const api = (extraArgs) => ({ api: { extraArgs } });
const manager = (extraArgs) => ({ controlPlane: { controllerManager: { extraArgs } } });
const scheduler = (extraArgs) => ({ controlPlane: { scheduler: { extraArgs } } });

test.each([
  [api({ 'event-ttl': '2d' }), 'a duration'],
  [api({ 'event-ttl': `${'100s'.repeat(20)}d` }), 'a duration'],
  [api({ 'max-requests-inflight': 'many' }), 'a whole number'],
  [api({ profiling: 'yes' }), 'true or false'],
  [scheduler({ 'feature-gates': 'SomeFeature' }), 'SomeFeature=true'],
  [scheduler({ 'leader-elect': 'false' }), 'all act at once'],
  [scheduler({ 'bind-address': '10.0.0.1' }), 'health checks'],
  [manager({ 'cluster-cidr': '10.0.0.0/8' }), 'spec.network.podCidr'],
  [manager({ 'cluster-signing-key-file': '/etc/key' }), 'Slipway sets this flag'],
  [manager({ controllers: 'deployment' }), 'no worker could join'],
  [api({ help: true }), 'would exit at once'],
  [scheduler({ version: true }), 'would exit at once'],
  [{ controlPlane: { etcd: { quotaMiB: 15 } } }, '16'],
])('%j is refused offline', (spec, words) => {
  expect(() => parse(spec)).toThrow(
    expect.objectContaining({ problems: [expect.objectContaining({ message: expect.stringContaining(words) })] }),
  );
});

test.each([
  [api({ 'event-tll': '2h' }), 'Did you mean event-ttl?'],
  [api({ 'node-monitor-period': '2s' }), 'It is one of kube-controller-manager.'],
  [scheduler({ config: '/etc/scheduler.yaml' }), 'spec.controlPlane.files'],
])('%j is accepted with a warning, since a later version or a script may make it right', (spec, words) => {
  expect(parse(spec).warnings).toMatchObject([{ message: expect.stringContaining(words) }]);
});

test('flags as people type them pass in silence', () => {
  const text = `metadata: {name: a}
spec:
  api: {extraArgs: {event-ttl: 1h30m, v: 4, profiling: false, goaway-chance: 0.001, feature-gates: "A=true, kube:B=false,"}}
  controlPlane:
    files: [{path: /etc/scheduler.yaml, content: x}]
    scheduler: {extraArgs: {config: /etc/scheduler.yaml, bind-address: 0.0.0.0}}
    controllerManager: {extraArgs: {controllers: "*,bootstrapsigner,tokencleaner,-ttl"}}`;
  expect(parseCluster(text).warnings).toEqual([]);
});

test("later fields are left out at their defaults, and come back as the schema's", () => {
  const { spec } = parse({}).cluster;
  const sent = withoutLaterDefaults(spec);
  expect(Object.keys(sent.controlPlane)).not.toContain('etcd');
  expect(withLaterDefaults(sent)).toEqual(spec);
  expect(withoutLaterDefaults(parse(scheduler({ v: '2' })).cluster.spec)).toMatchObject(scheduler({ v: '2' }));
});

test('the list of known flags is what the real programs print', async () => {
  expect(KNOWN_FLAGS).toEqual(await flagsInHelp());
}, 600_000);

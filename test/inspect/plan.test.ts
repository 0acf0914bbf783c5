// The parts of a plan that need no cloud.
import { shownValue } from '../../lib/cli/plan-values';
import { peaksOf } from '../../lib/inspect/decision/room';
import { differences } from '../../lib/inspect/plan/differences';
import { lostAccess } from '../../lib/inspect/plan/taken-away';
import { lostWaysIn, movesFront } from '../../lib/inspect/plan/ways-in';
import { parseCluster } from '../../lib/spec/read/parse';

describe('differences of specs', () => {
  const named = (...names) => names.map((name) => ({ name }));

  test('a removed group does not make the later ones look changed, and a new order is a change', () => {
    expect(differences('spec', { workers: named('a', 'b') }, { workers: named('b') })).toEqual([
      { path: 'spec.workers[a]', from: { name: 'a' }, to: null },
    ]);
    expect(differences('spec', { addons: named('a', 'b') }, { addons: named('b', 'a') })).toEqual([
      { path: 'spec.addons', from: ['a', 'b'], to: ['b', 'a'] },
    ]);
  });

  test('entries that share a name, odd keys and a null for helm all show', () => {
    const access = (...roles) => ({ access: roles.map((role) => ({ principal: 'ann', role })) });
    expect(differences('spec', access('admin', 'view'), access('view')).map(({ path }) => path)).toEqual([
      'spec.access',
    ]);
    expect(differences('tags', {}, { constructor: 'x', 'a.b/c': 'y' })).toEqual([
      { path: 'tags.constructor', from: null, to: 'x' },
      { path: 'tags["a.b/c"]', from: null, to: 'y' },
    ]);
    expect(differences('values', {}, { probe: null })).toEqual([{ path: 'values', from: {}, to: { probe: null } }]);
  });
});

test.each([
  ['spec.workers[a].files[/etc/a.conf].content', 'hunter2'],
  ['spec.controlPlane.userData', ['echo hunter2']],
  ['spec.workers[a]', { name: 'a', files: [{ path: '/etc/a', content: 'hunter2' }] }],
  ['spec.addons[db]', { chart: { values: { auth: { root: 'hunter2' } } } }],
  ['spec.addons[db].chart.values.env', [{ name: 'DB_PASSWORD', value: 'hunter2' }]],
  ['spec.addons[db].chart.values.url', 'postgres://app:hunter2@db/app'],
  ['spec.addons[db].chart.values.config', 'a: b\nc: hunter2'],
  ['spec.addons[db].manifest', 'https://example.com/db.yaml?signature=hunter2'],
])('the text hides what may be secret in %s', (path, value) => {
  expect(shownValue(path, value)).toContain('(hidden)');
  expect(shownValue(path, value)).not.toContain('hunter2');
});

test("the text shows the id of a KMS key and a chart's plain values, and cuts what is long", () => {
  expect(shownValue('spec.workers[a].volumeKmsKeyId', 'alias/a')).toBe('"alias/a"');
  expect(shownValue('spec.addons[keycloak].chart.values.image', { tag: '1.2' })).toBe('{tag: "1.2"}');
  expect(shownValue('spec.addons[a].chart.values.motd', 'x'.repeat(9000)).length).toBeLessThan(300);
});

test.each([
  [{ role: 'admin' }, { role: 'edit' }, ['the role admin in the whole cluster']],
  [{ role: 'view' }, { role: 'admin', namespaces: ['a'] }, ['the role view in the whole cluster']],
  [{ role: 'edit', namespaces: ['a', 'b'] }, { role: 'admin', namespaces: ['a'] }, ['the role edit in b']],
  [{ role: 'edit', namespaces: ['a'] }, { role: 'edit' }, []],
  [{ groups: ['ops'] }, { role: 'admin' }, [expect.stringContaining('the group ops')]],
])('access that goes from %j to %j loses %j', (before, after, lost) => {
  const entries = (fields) => [{ principal: 'arn:aws:iam::123456789012:role/ann', groups: [], ...fields }];
  expect(lostAccess(entries(before), entries(after)).map(({ detail }) => detail)).toEqual(lost);
});

test.each([
  ['one at a time with surge', { rolled: ['a', 'b'] }, 1, 2, 2],
  ['without surge', { rolled: ['a', 'b'] }, 0, 2, 0],
  ['to a type twice the size', { rolled: ['a', 'b'] }, 1, 4, 6],
  ['after growing by one', { rolled: ['a'], lacking: 1 }, 1, 2, 4],
  ['whose replacement runs already', { standby: ['a'] }, 1, 2, undefined],
])('the most vCPUs that a roll adds: %s', (_, lists, maxSurge, size, peak) => {
  const wanted = { rollingUpdate: { maxSurge, maxUnavailable: 1 - maxSurge } };
  const work = { wanted, lacking: 0, leaving: [], surplus: [], stuck: [], standby: [], rolled: [], ...lists };
  expect(peaksOf([work], { added: () => size, freed: (ids) => 2 * ids.length }).get(work)).toBe(peak);
});

describe('ways in', () => {
  const clusterOf = (fields) => {
    const { spec } = parseCluster(JSON.stringify({ metadata: { name: 'demo' }, spec: fields })).cluster;
    return { spec, resolved: { dns: spec.dns.name && { name: spec.dns.name } } };
  };
  const oidc = { issuerUrl: 'https://id.example.com', clientId: 'a' };
  const account = { namespace: 'web', name: 'app', roleArn: 'arn:aws:iam::123456789012:role/app' };
  const dns = (name) => ({ provider: 'route53', name });

  test.each([
    [{ api: { oidc } }, {}, [oidc.issuerUrl]],
    [{ api: { oidc } }, { api: { oidc: { ...oidc, groupsClaim: 'teams' } } }, []],
    [{}, { api: { allowedCidrs: ['10.0.0.0/8'] } }, ['0.0.0.0/0']],
    [
      { api: { allowedCidrs: ['10.1.0.0/16', 'pl-0123abcd'] } },
      { api: { allowedCidrs: ['10.0.0.0/8'] } },
      ['pl-0123abcd'],
    ],
    [{}, { api: { loadBalancer: 'internal' } }, ['public.elb.example']],
    [{ dns: dns('a.example.com') }, { dns: dns('b.example.com') }, ['a.example.com']],
    [{ iam: { serviceAccounts: [account] } }, {}, ['web/app']],
  ])('a spec that goes from %j to %j loses %j', (before, after, lost) => {
    const state = { 'load-balancer/public': { dnsName: 'public.elb.example' } };
    expect(lostWaysIn(clusterOf(before), clusterOf(after), state).map(({ name }) => name)).toEqual(lost);
  });

  test.each([
    ['public', 'internal', undefined, true],
    ['public', 'both', dns('a.example.com'), false],
    ['internal', 'both', undefined, false],
    ['internal', 'both', dns('a.example.com'), true],
  ])('from the load balancer %s to %s, with the DNS %j, the API is away: %s', (was, is, dns, away) => {
    const [before, after] = [was, is].map((loadBalancer) => clusterOf({ api: { loadBalancer }, dns }));
    expect(movesFront(before, after)).toBe(away);
  });
});

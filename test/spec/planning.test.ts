import fc from 'fast-check';
import { refusedChanges } from '../../lib/spec/changes';
import { machineGroups, subnetsOfGroup } from '../../lib/spec/groups';
import { awsName, clusterIdPattern, newClusterId } from '../../lib/spec/names';
import { planSubnets, planZones } from '../../lib/spec/subnets';
import { contains, formatCidr, overlaps } from '../../lib/spec/values/cidr';
import { seconds } from '../../lib/spec/values/durations';
import { SEED, specOf } from './support';

const ZONES = [...'abcdef'].map((letter) => `us-east-1${letter}`);
const cidrs = ['10.0.0.0/16'];
const anyOverlap = (ranges) => ranges.some((a, index) => ranges.slice(index + 1).some((b) => overlaps(a, b)));

describe('subnets', () => {
  test('a zone gets a small public subnet and a large private one', () => {
    expect(planSubnets(specOf(), { zones: ZONES.slice(0, 1), cidrs }).subnets).toEqual([
      { name: 'public-us-east-1a', zone: 'us-east-1a', type: 'public', cidr: '10.0.0.0/22' },
      { name: 'private-us-east-1a', zone: 'us-east-1a', type: 'private', cidr: '10.0.32.0/19' },
    ]);
  });

  test('new zones append, in any order, and earlier ranges stay', () => {
    const egress = fc.constantFrom('nat', 'single-nat', 'public', 'external');
    const growth = fc.property(
      fc.integer({ min: 16, max: 21 }),
      fc.shuffledSubarray(ZONES, { minLength: 1 }),
      egress,
      (prefix, zones, egress) => {
        const cidr = `172.16.0.0/${prefix}`;
        const spec = specOf({ network: { cidr, egress } });
        const earlier = planSubnets(spec, { zones: zones.slice(-2), cidrs: [cidr] }).subnets;
        const { subnets, problems } = planSubnets(spec, { zones, cidrs: [cidr], earlier });
        expect(problems).toEqual([]);
        expect(subnets.slice(0, earlier.length)).toEqual(earlier);
        expect(subnets).toHaveLength(zones.length * (egress === 'public' ? 1 : 2));
        expect(subnets.every((each) => contains(cidr, each.cidr))).toBe(true);
        expect(anyOverlap(subnets.map((each) => each.cidr))).toBe(false);
      },
    );
    fc.assert(growth, SEED);
  });

  test('the taken ranges of a borrowed VPC are avoided', () => {
    const spec = specOf({ network: { vpcId: 'vpc-1' } });
    const avoids = fc.property(fc.uniqueArray(fc.nat(255), { maxLength: 200, size: 'max' }), (slots) => {
      const taken = slots.map((slot) => formatCidr(10 * 2 ** 24 + slot * 256, 24));
      const { subnets } = planSubnets(spec, { zones: ZONES.slice(0, 3), cidrs, taken });
      expect(subnets).toHaveLength(6);
      expect(subnets.some(({ cidr }) => taken.some((other) => overlaps(cidr, other)))).toBe(false);
    });
    fc.assert(avoids, { ...SEED, numRuns: 40 });
    expect(planSubnets(spec, { zones: ZONES.slice(0, 1), cidrs, taken: cidrs }).problems[0].message).toMatch(
      'no free /27',
    );
  });

  test('members go round the zones, and the first stays put as the control plane grows', () => {
    const spec = specOf({ controlPlane: { count: 5 } });
    const zones = planZones(spec, ZONES, ['us-east-1c']);
    const { subnets } = planSubnets(spec, { zones, cidrs });
    const letters = machineGroups(spec).map((group) =>
      subnetsOfGroup(spec, group, subnets)
        .map(({ zone }) => zone.at(-1))
        .join(''),
    );
    expect(letters).toEqual(['c', 'a', 'b', 'c', 'a', 'cab']);
  });
});

describe('names', () => {
  test('names fit their limit, are stable, and differ between clusters and parts', () => {
    const name = fc.stringMatching(/^[a-z0-9][a-z0-9.-]{0,199}$/, { size: 'max' });
    const fits = fc.property(name, name, fc.constantFrom(32, 64, 255), (cluster, part, limit) => {
      const [one, two] = [newClusterId(`${cluster}a`), newClusterId(`${cluster}b`)];
      expect(one).toMatch(/^[a-z0-9][a-z0-9-]{0,23}$/);
      expect(one).toMatch(new RegExp(`^${clusterIdPattern(`${cluster}a`).replaceAll('?', '.')}$`));
      const derived = awsName(one, part, limit);
      expect(derived).toMatch(/^[a-z0-9][a-z0-9-]*[a-z0-9]$/);
      expect(derived.length).toBeLessThanOrEqual(limit);
      expect(awsName(one, part, limit)).toBe(derived);
      expect([awsName(two, part, limit), awsName(one, `${part}x`, limit)]).not.toContain(derived);
    });
    fc.assert(fits, SEED);
  });

  test('an id never starts with a prefix that AWS reserves', () => {
    for (const name of ['internal', 'internal.example.com', 'sg'])
      expect(newClusterId(name)).not.toMatch(/^(internal|sg)-/);
  });
});

test('durations', () => {
  expect(['90s', '15m', '1h30m', '7d'].map(seconds)).toEqual([90, 900, 5400, 604_800]);
  expect(() => seconds('')).toThrow('not a duration');
});

describe('changes', () => {
  const before = { kubernetesVersion: '1.34.3', controlPlane: { count: 3 } };
  const refused = (after) => refusedChanges(specOf(before), specOf({ ...before, ...after }));

  test.each([
    [{ kubernetesVersion: '1.34' }],
    [{ kubernetesVersion: '1.35' }],
    [{ controlPlane: { count: 5 }, workers: [], network: { egress: 'single-nat' } }],
  ])('%j is allowed', (after) => {
    expect(refused(after)).toEqual([]);
  });

  test.each([
    [{ kubernetesVersion: '1.36' }, 'upgrade to 1.35 first'],
    [{ kubernetesVersion: '1.34.1' }, 'cannot downgrade'],
    [{ controlPlane: { count: 1 } }, 'cannot shrink from 3 to 1'],
    [{ network: { podCidr: '100.96.0.0/12' } }, 'cannot change from 100.96.0.0/11'],
    [{ network: { egress: 'public' } }, 'cannot change from nat to public'],
  ])('%j is refused', (after, message) => {
    expect(refused(after)).toMatchObject([{ message: expect.stringContaining(message) }]);
  });
});

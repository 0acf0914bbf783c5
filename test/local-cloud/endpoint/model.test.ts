import fc from 'fast-check';
import { ModelClock } from '../../../local-cloud/endpoint/clock';
import { SPANS, seededDurations } from '../../../local-cloud/endpoint/durations';
import { parseQuotas } from '../../../local-cloud/rules/quotas/limits';

const kinds = Object.keys(SPANS);

test('a duration depends only on seed, kind and name, and stays in its range', () => {
  const property = fc.property(fc.integer(), fc.constantFrom(...kinds), fc.string(), (seed, kind, name) => {
    const seconds = seededDurations('aws', seed)(kind, name);
    expect(seededDurations('aws', seed)(kind, name)).toBe(seconds);
    expect(seconds).toBeGreaterThanOrEqual(SPANS[kind].aws[0]);
    expect(seconds).toBeLessThanOrEqual(SPANS[kind].aws[2]);
  });
  fc.assert(property, { seed: 1 });
});

test('draws have the published median', () => {
  const draws = Array.from({ length: 1001 }, (_, seed) => seededDurations('aws', seed)('natGatewayCreate', 'a'));
  expect(Math.abs(draws.sort((a, b) => a - b)[500] - 94)).toBeLessThan(2);
});

test('without latency nothing takes more than a second', () => {
  for (const kind of kinds) expect(seededDurations('none', 1)(kind, '')).toBeLessThanOrEqual(1);
});

test('the clock runs by its scale, and fires nothing once stopped', () => {
  jest.useFakeTimers();
  const clock = new ModelClock(20);
  const fired = [];
  for (const seconds of [100, 200]) clock.after(seconds, () => fired.push(clock.now()));
  jest.advanceTimersByTime(5_000);
  clock.stop();
  jest.runAllTimers();
  jest.useRealTimers();
  expect(fired).toEqual([100]);
});

test.each([
  [[], /JSON object/],
  [{ elasticIps: 5 }, /no quota "elasticIps".*L-0263D0A3 \(addresses\)/],
  [{ vpcs: '5' }, /vpcs must be a whole number/],
  [{ vpcs: -1 }, /vpcs must be a whole number/],
])('the quotas %j are refused with the cause', (input, message) => {
  expect(() => parseQuotas(input)).toThrow(message);
});

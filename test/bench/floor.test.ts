import { createFloor, reconfigureFloor, restoreFloor, rollFloor } from '../../bench/harness/floor';
import { lengthOf } from '../../bench/harness/graph';
import { floorRow } from '../../bench/harness/ratio';
import { medians, shape } from './medians';

test.each([
  ['a create is the load balancer and two health checks', createFloor, {}, 153 + 5],
  ['or the registration, if that is slower', createFloor, { targetRegistration: 180 }, 180 + 5],
  ['no gateway or machine counts in it', createFloor, { natGatewayCreate: 500, kubeadmInit: 500 }, 153 + 5],
  ['a roll is three members in turn, and the workers at once', rollFloor, {}, 3 * (35 + 45 + 64 + 60) + 64 + 12.5],
  ['it registers nothing', rollFloor, { targetRegistration: 500, deregisteredTraffic: 500 }, 688.5],
  ["a changed flag waits out each member's traffic", reconfigureFloor, {}, 3 * (35 + 7.5) + 5],
  ['a restore is its slowest member', restoreFloor, { 'kubeadmInit member 2': 90 }, 90 + 5],
])('%s', (_title, floor, other, seconds) => {
  expect(lengthOf(floor(shape, medians(other)))).toBe(seconds);
});

test('late registration follows the load balancer', () => {
  expect(lengthOf(createFloor({ ...shape, lateRegistration: true }, medians()))).toBe(153 + 135 + 5);
});

test.each([
  [115, true],
  [116, false],
  [99, false],
])('%d s against a floor of 100 s meets a target of 1.15: %s', (slipwaySeconds, met) => {
  expect(floorRow('Roll', [{ slipwaySeconds, floorSeconds: 100 }], 1.15).met).toBe(met);
});

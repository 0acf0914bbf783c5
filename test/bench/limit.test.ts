import { lengthOf, longestPath, schedule } from '../../bench/harness/graph';
import { createLimit, deleteLimit, infrastructureLimit, secondsUntilHealthy } from '../../bench/harness/limit';
import { medians, shape } from './medians';

test("a create is a gateway, an install, the members' start and a worker's join", () => {
  const path = longestPath(schedule(createLimit(shape, medians())));
  expect(path.map(({ seconds }) => seconds).filter(Boolean)).toEqual([94, 30, 60, 12.5]);
});

test.each([
  ['a slow gateway holds up its own member', { 'natGatewayCreate a': 300 }, 300 + 30 + 60 + 5],
  ['with quick gateways, the load balancer counts', { natGatewayCreate: 1 }, 153 + 5],
  ['the load balancer holds up only the health checks', { loadBalancerCreate: 400 }, 405],
  ['so does the registration', { targetRegistration: 500 }, 505],
  ['workers wait for a majority only', { workerJoin: 200, 'volumeCreate m-a': 150 }, 94 + 30 + 60 + 200],
  ['a member needs its volume', { volumeCreate: 200 }, 200 + 60 + 12.5],
])('%s', (_title, other, seconds) => {
  expect(lengthOf(createLimit(shape, medians(other)))).toBe(seconds);
});

test.each([
  ["a worker's join", { workerJoin: 200 }],
  ['the DNS record', { dnsChange: 400 }],
])('the targets can be healthy before %s ends', (_title, other) => {
  expect(secondsUntilHealthy(createLimit(shape, medians(other)))).toBe(94 + 30 + 60 + 5);
});

test('the infrastructure and a delete last as long as their slowest part', () => {
  expect(lengthOf(infrastructureLimit(shape, medians()))).toBe(153);
  expect(lengthOf(deleteLimit(shape, medians({ 'groupDelete m-b': 390 })))).toBe(390);
  expect(lengthOf(deleteLimit(shape, medians({ groupDelete: 1 })))).toBe(56);
});

test('an edge to nothing is refused', () => {
  expect(() => schedule([{ name: 'b', seconds: 1, after: ['a'] }])).toThrow('"b" follows "a"');
});

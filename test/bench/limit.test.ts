import { lengthOf, longestPath, schedule } from '../../bench/harness/graph';
import { createLimit, deleteLimit, infrastructureLimit } from '../../bench/harness/limit';
import { medians, shape } from './medians';

test('a create is a gateway, an install, the first member, a turn at etcd, the last member and two health checks', () => {
  const path = longestPath(schedule(createLimit(shape, medians())));
  expect(path.map(({ seconds }) => seconds).filter(Boolean)).toEqual([94, 30, 60, 15, 15, 45, 5]);
  expect(path.at(-1).end).toBe(264);
});

test.each([
  ['a slow gateway only sends its member to the last turn', { 'natGatewayCreate a': 160 }, 264],
  ['a very slow gateway holds up the last turn', { 'natGatewayCreate a': 300 }, 300 + 30 + 60 + 5],
  ['with quick gateways, the boot counts', { natGatewayCreate: 1 }, 8 + 5 + 6 + 23 + 30 + 135 + 5],
  ['the load balancer holds up only the health checks', { loadBalancerCreate: 400 }, 405],
  ['so does the registration', { targetRegistration: 500 }, 505],
  ['workers wait for the first member only', { workerJoin: 200 }, 94 + 30 + 60 + 200],
  ['a member needs its volume', { volumeCreate: 200 }, 200 + 135 + 5],
])('%s', (_title, other, seconds) => {
  expect(lengthOf(createLimit(shape, medians(other)))).toBe(seconds);
});

test('the infrastructure and a delete last as long as their slowest part', () => {
  expect(lengthOf(infrastructureLimit(shape, medians()))).toBe(153);
  expect(lengthOf(deleteLimit(shape, medians({ 'groupDelete m-b': 390 })))).toBe(390);
  expect(lengthOf(deleteLimit(shape, medians({ groupDelete: 1 })))).toBe(56);
});

test('an edge to nothing is refused', () => {
  expect(() => schedule([{ name: 'b', seconds: 1, after: ['a'] }])).toThrow('"b" follows "a"');
});

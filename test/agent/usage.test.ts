import { deprecatedIn } from '../../lib/agent/member/usage';

const API = 'group="networking.k8s.io",resource="ipaddresses",subresource="",version="v1beta1"';
const day = (number) => new Date(Date.UTC(2027, 0, number));
const metrics = (started, ...counts) =>
  [
    `process_start_time_seconds ${started.toExponential()}`,
    'apiserver_request_total{code="200",group="networking.k8s.io",resource="ipaddresses",verb="GET",version="v1"} 99',
    'apiserver_requested_deprecated_apis{group="",removed_release="",resource="endpoints",subresource="",version="v1"} 1',
    ...counts.map((count, verb) => `apiserver_request_total{${API},verb="${verb}"} ${count}`),
    counts.length > 0 && `apiserver_requested_deprecated_apis{${API},removed_release="1.37"} 1`,
  ].join('\n');

test('the last use moves only when the count rises, and outlasts a restart for thirty days', () => {
  let usage;
  const lastUse = (text, number) => {
    usage = deprecatedIn(text, usage, day(number));
    return usage.deprecatedApis.map(({ name, lastUsedAt }) => `${name} ${lastUsedAt.slice(5, 10)}`).join();
  };
  const name = 'networking.k8s.io/v1beta1 ipaddresses';
  expect(lastUse(metrics(1000), 1)).toBe('');
  expect(lastUse(metrics(1000, 2), 2)).toBe(`${name} 01-02`);
  expect(lastUse(metrics(1001, 2), 3)).toBe(`${name} 01-02`);
  expect(lastUse(metrics(1000, 2, 1), 4)).toBe(`${name} 01-04`);
  expect(lastUse(metrics(5000), 5)).toBe(`${name} 01-04`);
  expect(lastUse(metrics(9000, 1), 6)).toBe(`${name} 01-06`);
  expect(lastUse(metrics(9000, 1), 50)).toBe(`${name} 01-06`);
  expect(lastUse(metrics(9900), 51)).toBe('');
});

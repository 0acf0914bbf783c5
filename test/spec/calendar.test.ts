import { awakeShare, lastTrigger, openWindow } from '../../lib/spec/calendar';
import { parseCluster } from '../../lib/spec/read/parse';
import { validateCluster } from '../../lib/spec/read/validate';

const OFFICE = { stop: '0 20 * * 1-5', start: '0 7 * * 1-5', timeZone: 'Europe/Paris' };
const last = (schedule, time) => {
  const { action, at } = lastTrigger(schedule, new Date(time));
  return `${action} ${at.toISOString().slice(0, 16)}`;
};
const checked = (spec) =>
  validateCluster({ metadata: { name: 'a' }, spec }, undefined, new Date('2027-01-04T12:00:00Z'));
const said = (findings) => findings.map(({ path, message }) => `${path.join('.')}: ${message}`).join('\n');

test.each([
  ['2027-01-04T05:59:59Z', 'stop 2027-01-01T19:00'],
  ['2027-01-04T06:00:00Z', 'start 2027-01-04T06:00'],
  // The clocks went forward on the 28th, and back on October 31.
  ['2027-03-26T19:30:00Z', 'stop 2027-03-26T19:00'],
  ['2027-03-29T05:00:00Z', 'start 2027-03-29T05:00'],
  ['2027-11-01T05:30:00Z', 'stop 2027-10-29T18:00'],
  ['2027-11-01T06:00:00Z', 'start 2027-11-01T06:00'],
])('office hours in Paris follow daylight saving: at %s the last trigger is the %s', (time, trigger) => {
  expect(last(OFFICE, time)).toBe(trigger);
});

test('a time that the clocks skip fires when they change, and one that they repeat fires once', () => {
  const schedule = { stop: '30 2 * * *', timeZone: 'Europe/Paris' };
  expect(last(schedule, '2027-03-28T03:00:00Z')).toBe('stop 2027-03-28T01:00');
  expect(last(schedule, '2027-10-31T00:45:00Z')).toBe('stop 2027-10-31T00:30');
  expect(last(schedule, '2027-10-31T01:45:00Z')).toBe('stop 2027-10-31T00:30');
});

test('of a stop and a start at one time, the start counts', () => {
  expect(last({ stop: '0 * * * *', start: '0 7 * * *', timeZone: 'UTC' }, '2027-01-04T07:10:00Z')).toMatch(/^start/);
});

test.each([
  [OFFICE, (5 * 13) / 168],
  [{ stop: '0 0 * * 6', start: '0 0 * * 1', timeZone: 'UTC' }, 5 / 7],
  [{ stop: '*/10 * * * *', start: '5-59/10 * * * *', timeZone: 'UTC' }, 0.5],
])('the share of time awake under %j', (schedule, share) => {
  for (const day of ['2027-01-02', '2027-06-16']) expect(awakeShare(schedule, new Date(day))).toBeCloseTo(share, 2);
});

test('a window is open from its start, for its length', () => {
  const maintenance = { start: '0 23 * * 6', length: '4h', timeZone: 'UTC', autoUpdate: 'image' } as const;
  const times = ['02T22:59:59', '02T23:00:00', '03T02:59:59', '03T03:00:00'];
  expect(times.map((time) => openWindow(maintenance, new Date(`2027-01-${time}Z`))?.toISOString())).toEqual([
    undefined,
    '2027-01-02T23:00:00.000Z',
    '2027-01-02T23:00:00.000Z',
    undefined,
  ]);
});

test.each([
  [{ schedule: {} }, /schedule: needs stop, start or both/],
  [{ schedule: { stop: '20:00' } }, /schedule.stop: .*five fields/],
  [{ schedule: { stop: '0 0 20 * * 1-5' } }, /five fields/],
  [{ schedule: { stop: '0 25 * * *' } }, /hour: 25/],
  [{ schedule: { start: '0 7 30 2 *' } }, /never comes/],
  [{ schedule: { stop: '0 7 * * *', start: '0  7 * * *' } }, /would never stop/],
  [{ schedule: { ...OFFICE, timeZone: 'Paris' } }, /schedule.timeZone: .*Europe\/Paris/],
  [{ schedule: { ...OFFICE, timeZone: '+01:00' } }, /schedule.timeZone/],
  [{ maintenance: { length: '4h' } }, /maintenance.start/],
  [{ maintenance: { start: '0 2 * * 6', autoUpdate: 'minor' } }, /autoUpdate: .*patch/],
  [{ kubernetesVersion: '1.36', workers: [{ kubernetesVersion: '1.37' }] }, /no worker may be newer/],
  [{ kubernetesVersion: '1.37', workers: [{ kubernetesVersion: '1.33' }] }, /more than 3 minor versions/],
])('%j is refused', (spec, message) => {
  expect(said(checked(spec).findings)).toMatch(message);
});

test('a window that the cluster sleeps through, and a patch that is pinned, are warned of', () => {
  const warnings = (start, rest = {}) =>
    said(checked({ schedule: OFFICE, maintenance: { start, autoUpdate: 'patch' }, ...rest }).warnings);
  expect(warnings('0 2 * * 6')).toMatch(/only while the schedule has the cluster stopped/);
  expect(warnings('0 4 * * 2')).toBe('');
  expect(warnings('0 12 * * 2', { kubernetesVersion: '1.37.1' })).toMatch(/Write "1.37"/);
});

test.each(['*/5 * * * *', '* * * * *'])('the unquoted cron line %s is told to be quoted', (line) => {
  const refusal = () => parseCluster(`metadata: {name: a}\nspec:\n  schedule:\n    stop: ${line}\n`);
  expect(refusal).toThrow(/quote text that starts with \*/);
});

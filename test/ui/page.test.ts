// The built `slipway ui`, in front of a stub of the API.
import { mkdtempSync, rmSync } from 'node:fs';
import { request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { routes } from '../../lib/api/routes';
import { SlipwayClient } from '../../lib/client';
import { READS } from '../../lib/ui/reads';
import { startUi } from '../../lib/ui/server';
import { startCli } from '../support/cli';
import { operationOf, problem, startStubApi } from '../support/stub-api';
import { until } from '../support/workflows';
import { chromiumPath, startBrowser } from './browser';

const MARKUP = '<img src=x><b>bold</b>';
const minutesAgo = (minutes) => new Date(Date.now() - minutes * 60_000).toISOString();
const failures = [{ kind: 'Node', name: 'i-2', message: `node i-2 says ${MARKUP}` }];
const demo = {
  name: 'demo',
  phase: 'degraded',
  kubernetesVersion: '1.34.3',
  createdAt: minutesAgo(600),
  cost: { monthlyUsd: 151.2, complete: true, notes: [] },
  validation: { valid: false, checkedAt: minutesAgo(1), newestBackupAt: minutesAgo(7), failures, warnings: [] },
  restorable: { from: '2027-01-01T00:00:00.000Z', to: '2027-01-02T00:00:00.000Z' },
  spec: { backup: { enabled: true } },
};
const task = (key, startSeconds, endSeconds, after = [], more = {}) => ({
  ...{ key, label: key, step: 'Network', status: 'succeeded', startSeconds, endSeconds, after },
  ...more,
});
const consoleUrl = 'https://us-east-1.console.aws.amazon.com/states/home';
const running = operationOf({
  executions: [{ arn: 'arn:1', consoleUrl }],
  steps: [{ name: 'Egress', status: 'running', waitingFor: 'nat-1 to be available' }],
  tasks: [
    task('VPC', 0, 2),
    task('Role', 0, 1),
    task('NAT', 2, undefined, ['VPC'], { status: 'running', lastLookSeconds: 40 }),
  ],
});

const folder = mkdtempSync(join(tmpdir(), 'slipway-ui-'));
let stub;
let env;
let cli;
let url;
let answers;

beforeAll(async () => {
  stub = await startStubApi();
  stub.answer = ({ route, query }) =>
    query.deleted
      ? [200, { items: [] }]
      : (answers[route.slice('GET '.length) + (query.nextToken ?? '')] ?? problem(404, 'NoSuchCluster'));
  env = { SLIPWAY_API_URL: stub.url, AWS_REGION: 'us-east-1', AWS_ACCESS_KEY_ID: 'caller', AWS_SECRET_ACCESS_KEY: 'x' };
  cli = startCli(folder, ['ui', '--json'], { env });
  ({ url } = await until(async () => JSON.parse(cli.seen.stdout), 60));
});
beforeEach(() => {
  const nodes = [
    { name: 'i-1', role: 'worker', ready: true, group: 'default', version: '1.34.3' },
    { name: 'i-2', role: 'worker', ready: false, group: 'default' },
  ];
  const instanceGroups = [
    { name: 'default', role: 'worker', machineType: 't3.medium', min: 2, max: 4, subnets: ['a'] },
  ];
  answers = {
    '/info': [200, { stack: 'Slipway', accountId: '123456789012', region: 'us-east-1', caller: { arn: 'ann' } }],
    '/clusters': [200, { items: [demo], nextToken: '+1' }],
    '/clusters+1': [200, { items: [{ name: 'new', phase: 'creating', spec: { backup: { enabled: false } } }] }],
    '/clusters/demo': [200, demo],
    '/clusters/demo/validation': [200, { ...demo.validation, instanceGroups, nodes }],
    '/clusters/demo/operations': [200, { items: [running] }],
    '/clusters/demo/operations/op-1': [200, running],
  };
});
afterAll(async () => {
  cli.child.kill('SIGINT');
  const { status } = await cli.ended;
  stub.stop();
  rmSync(folder, { recursive: true });
  expect(status).toBe(0);
});

describe('the server', () => {
  const ask = (path, headers = {}, method = 'GET') =>
    new Promise((resolve, reject) => {
      const authorization = `Bearer ${url.split('=')[1]}`;
      request(new URL(path, url), { method, headers: { authorization, ...headers } }, (reply) =>
        resolve(reply.resume()),
      )
        .on('error', reject)
        .end();
    });

  test("reads with the caller's credentials", async () => {
    expect((await ask('/api/getCluster?name=demo')).statusCode).toBe(200);
    expect(stub.requests.at(-1).headers.authorization).toContain('Credential=caller/');
    expect((await ask('/')).headers['content-security-policy']).toMatch(/^default-src 'none'.*frame-ancestors 'none'/);
  });

  test.each([
    ['no token', 401, '/api/listClusters', { authorization: '' }],
    ['a wrong token', 401, '/api/listClusters', { authorization: `Bearer ${'a'.repeat(32)}` }],
    ['another origin', 403, '/api/listClusters', { origin: 'http://127.0.0.1:1' }],
    ['another host name', 403, '/api/listClusters', { host: 'localhost.example.test' }],
    ['a write', 405, '/api/getCluster?name=demo', {}, 'DELETE'],
    ['a route that is not a read', 404, '/api/deleteCluster?name=demo', {}],
    ['a name that is a path', 400, '/api/getCluster?name=..', {}],
  ])('refuses %s, and asks the API nothing', async (_, status, path, headers, method = 'GET') => {
    const before = stub.requests.length;
    expect((await ask(path, headers, method)).statusCode).toBe(status);
    expect(stub.requests).toHaveLength(before);
  });

  test("every read is a viewer's GET", () => {
    for (const name of READS) expect(routes[name]).toMatchObject({ method: 'GET', caller: 'viewer' });
  });

  test('a port that is taken is refused', async () => {
    const run = await startCli(folder, ['ui', '--port', new URL(url).port], { env }).ended;
    expect(run).toMatchObject({ status: 2, stderr: expect.stringContaining('EADDRINUSE') });
  });
});

if (!chromiumPath) console.warn('Skipping the tests of the page in a browser: there is no chromium on the PATH.');

(chromiumPath ? describe : describe.skip)('the page', () => {
  let browser;
  let page;
  let complaints;

  beforeAll(async () => {
    browser = await startBrowser();
  });
  beforeEach(async () => {
    page = await browser.newPage();
    page.setDefaultTimeout(60_000);
    complaints = [];
    page.on('pageerror', (error) => complaints.push(error.message));
    page.on('console', (line) => /Content Security|Trusted/.test(line.text()) && complaints.push(line.text()));
  });
  afterEach(async () => {
    await page.close();
    expect(complaints).toEqual([]);
  });
  afterAll(() => browser?.close());

  const see = (text) => page.getByText(text).first().waitFor();
  const rows = async (name) => {
    const table = page.getByRole('table', { name });
    await table.waitFor();
    return (await table.locator('tbody tr').allInnerTexts()).map((row) => row.replace(/\s+/g, ' ').trim());
  };
  async function tabTo(text) {
    await page.getByRole('link', { name: text, exact: true }).first().waitFor();
    for (let presses = 0; (await page.evaluate('document.activeElement.textContent')) !== text; presses++) {
      expect(presses).toBeLessThan(20);
      await page.keyboard.press('Tab');
    }
    await page.keyboard.press('Enter');
  }

  test("it shows labels and risks, a stopped cluster as no fault, and a rollout's progress", async () => {
    const risks = [{ kind: 'Image', summary: 'image:120d', message: 'its oldest image is 120 days old' }];
    const health = { state: 'stopped', summary: '', failures: 0, warnings: 0 };
    const night = { ...demo, name: 'night', phase: 'stopped', labels: { env: 'dev' }, health, risks };
    const clusters = [
      { name: 'demo', wave: 1, status: 'running', operation: 'op-1', detail: 'from 1.34.3 to 1.35.6' },
      { name: 'night', wave: 1, status: 'stopped' },
      { name: 'shop', wave: 2, status: 'waiting' },
    ];
    const asked = { kubernetesVersion: '1.35', waves: ['env=dev', 'env=prod'] };
    const rollout = { ...asked, id: 'r-1', status: 'running', wave: 1, startedAt: minutesAgo(3), clusters };
    answers['/clusters'] = [200, { items: [night] }];
    answers['/rollouts'] = [200, { items: [rollout] }];
    answers['/rollouts/r-1'] = [200, rollout];

    await page.goto(url);
    expect(await rows('Clusters')).toEqual([expect.stringMatching(/^night env=dev stopped Stopped .* image:120d$/)]);
    expect(await rows('Rollouts')).toEqual([expect.stringMatching(/^Kubernetes 1.35 running 1 of 2 /)]);
    await tabTo('Kubernetes 1.35');
    await see('1 running, 1 stopped, 1 waiting');
    const error = { code: 'RolloutHalted', message: 'demo failed: no room', hint: '' };
    answers['/rollouts/r-1'] = [200, { ...rollout, status: 'halted', error }];
    await see(error.message);
  });

  test('the keyboard leads from the fleet to a live timeline, and text stays text', async () => {
    await page.goto(url);
    expect(await rows('Clusters')).toEqual([
      expect.stringMatching(/^demo degraded 1 failure checked .* 1.34.3 \$151 \d+ min ago$/),
      'new creating Unknown unknown off',
    ]);
    await see('over $151');
    expect(page.url()).not.toContain('token');

    await tabTo('demo');
    expect(await rows('Groups')).toEqual(['default worker t3.medium 2 to 4 1 a']);
    expect(await rows('Nodes')).toEqual(['i-2 not ready unknown worker default', 'i-1 ready 1.34.3 worker default']);
    await see(`Restorable from ${demo.restorable.from} to ${demo.restorable.to}`);
    await see(MARKUP);
    expect(await page.locator('main img').count()).toBe(0);

    await tabTo('Create');
    await see('nat-1 to be available');
    expect(await page.getByRole('link', { name: 'AWS console' }).getAttribute('href')).toBe(consoleUrl);
    const labels = () => page.locator('li .label').allTextContents();
    expect(await labels()).toEqual(['VPC, on the critical path', 'NAT, on the critical path']);
    await page.getByLabel('Show all 3 tasks').press('Space');
    await see('Role');

    const error = { code: 'QuotaExceeded', message: MARKUP, hint: 'Raise the quota.' };
    answers['/clusters/demo/operations/op-1'] = [200, { ...running, status: 'failed', steps: [], error }];
    expect(await page.getByRole('alert').innerText()).toContain(MARKUP);
    await see('slipway diagnose demo --operation op-1');
    expect(await page.evaluate('document.activeElement.type')).toBe('checkbox');
  });

  test('an error says what to do, and the page mends itself', async () => {
    answers['/clusters'] = [403, { message: 'The security token included in the request is expired' }];
    await page.goto(url);
    expect(await page.getByRole('alert').innerText()).toMatch(/is expired\s+Check your AWS credentials/);
    answers['/clusters'] = [200, { items: [] }];
    await see('No clusters yet');
    expect(await page.getByRole('alert').count()).toBe(0);
  });

  test('it says when it is loading, and when its address lacks the token', async () => {
    const held = page.waitForRequest('**/api/listClusters*');
    let release;
    const released = new Promise((resolve) => {
      release = resolve;
    });
    await page.route('**/api/listClusters*', (route) => released.then(() => route.continue()));
    await page.goto(new URL(url).origin);
    await held;
    await see('Loading the clusters');
    release();
    await see('lacks the token');
  });

  test('it follows the dark scheme, fits a narrow window, and labels the local cloud', async () => {
    const client = new SlipwayClient({ apiUrl: stub.url, credentials: 'unsigned' });
    const local = await startUi(client, { local: true, modelled: 'Machines are modelled.', flags: ' --local' });
    try {
      await page.setViewportSize({ width: 340, height: 700 });
      await page.goto(local.url);
      await see('local cloud, not AWS');
      await see('Machines are modelled.');
      const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
      const light = await background();
      await page.emulateMedia({ colorScheme: 'dark' });
      expect(await background()).not.toBe(light);
      const views = {
        '': 'degraded',
        'clusters/demo': 'not ready',
        'clusters/demo/operations/op-1': 'no console',
      };
      for (const [path, text] of Object.entries(views)) {
        await page.goto(`${new URL(local.url).origin}/#/${path}`);
        await see(text);
        expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(340);
      }
    } finally {
      local.stop();
    }
  });
});

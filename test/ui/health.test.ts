// How the page shows health, in front of a stub of the API. The browser's clock is moved on, so nothing is timed.
import { SlipwayClient } from '../../lib/client';
import { assessHealth } from '../../lib/health';
import { startUi } from '../../lib/ui/server';
import { usageErrorOf } from '../support/hints';
import { startStubApi } from '../support/stub-api';
import { until } from '../support/workflows';
import { chromiumPath, startBrowser } from './browser';
import { BOOT_ERROR, OPERATION, REASON, sickFleet } from './sick-fleet';

(chromiumPath ? describe : describe.skip)('the page', () => {
  let stub;
  let ui;
  let browser;
  let page;

  beforeAll(async () => {
    [stub, browser] = await Promise.all([startStubApi(), startBrowser()]);
    const client = new SlipwayClient({ apiUrl: stub.url, credentials: 'unsigned', attempts: 1 });
    ui = await startUi(client, { local: true, modelled: 'Machines are modelled.', flags: ' --local' });
  });
  beforeEach(async () => {
    stub.answer = sickFleet();
    page = await browser.newPage({ viewport: { width: 760, height: 900 } });
    page.setDefaultTimeout(60_000);
    await page.clock.install();
    await page.goto(ui.url);
  });
  afterEach(() => page.close());
  afterAll(async () => {
    await browser?.close();
    ui?.stop();
    stub?.stop();
  });

  const see = (text) => page.getByText(text).first().waitFor();
  async function open(path, text) {
    await page.goto(`${new URL(ui.url).origin}/#/${path}`);
    await see(text);
  }
  const textOf = async (locator) => (await locator.innerText()).replace(/\s+/g, ' ').trim();
  const row = (text) => textOf(page.getByRole('row').filter({ hasText: text }).first());
  const opacity = (selector) => page.locator(selector).evaluate((each) => Number(getComputedStyle(each).opacity));

  test.each([
    ['the fleet', '', 'upgrading'],
    ["a cluster's page", 'clusters/upgrading', 'upgrading'],
    ['the page of a create that was rolled back', 'clusters/undone', 'undone'],
  ])('%s leads with the cause, a link to its operation, and one next command', async (_, path, name) => {
    await open(path, 'The disk is full.');
    const lead = page.locator('main .notice').first();
    expect(await textOf(lead)).toContain(BOOT_ERROR.message);
    const link = lead.getByRole('link', { name: 'See the operation' });
    expect(await link.getAttribute('href')).toBe(`#/clusters/${name}/operations/${OPERATION}`);
    const commands = await lead.locator('code').allInnerTexts();
    expect(commands.filter((line) => line.includes('diagnose'))).toEqual([
      `slipway diagnose ${name} --operation ${OPERATION} --local`,
    ]);
    expect(commands.flatMap((line) => usageErrorOf(line) ?? [])).toEqual([]);
  });

  test('the fleet shows no old health as good, and keeps a create that was rolled back in sight', async () => {
    await see('Creates that were rolled back');
    expect(await row('undone')).toContain('The disk is full.');
    expect(await row('forgotten')).toMatch(/^forgotten ready Unknown checked 2 h ago status 2 h ago/);
    expect(await page.getByRole('row').filter({ hasText: 'forgotten' }).locator('.good').count()).toBe(0);
    expect(await row('rolling')).toBe('rolling updating Follow the operation 1.34.3 $151 not known');
    await see('1 of 5');
  });

  test("a cluster's page shows etcd's space, the nodes' versions, and why Slipway acted", async () => {
    await open('clusters/full', '1.33.4');
    await see('alarm NOSPACE');
    await see('slipway defrag full --local');
    expect(await row('control-plane-2')).toBe('control-plane-2 1700 MiB 410 MiB 2048 MiB 83%, nearly full');
    expect(await row('control-plane-3')).toMatch(/ 43%$/);
    expect(await row('1.33.4')).toBe('i-0c81d5e6a97f3b240 ready 1.33.4 worker general-purpose');
    expect(await row('Auto-repair')).toContain(`Slipway ${REASON}`);
  });

  test('fresh failures are never under a green "ready", even if the record lags', async () => {
    const answer = stub.answer;
    const failures = [{ kind: 'Node', name: 'i-1', message: 'node i-1 is not Ready' }];
    const check = { valid: false, checkedAt: new Date().toISOString(), failures, warnings: [] };
    const health = assessHealth({ name: 'x', phase: 'degraded', changing: false, pending: [], check });
    stub.answer = (request) => {
      const [status, body] = answer(request);
      return [status, request.route.endsWith('/validation') ? { ...body, ...check, phase: 'degraded', health } : body];
    };
    await open('clusters/payments-production-eu-west', 'node i-1 is not Ready');
    expect(await textOf(page.locator('.heading .badge'))).toBe('degraded');
  });

  test.each([
    ['the fleet', '', 'Creates that were rolled back'],
    ["a cluster's page", 'clusters/full', 'Auto-repair'],
  ])('when the API hangs, %s warns within 15 s, dims, goes on ageing, and then recovers', async (_, path, text) => {
    await open(path, text);
    await see('1.33.4');
    await page.clock.pauseAt((await page.evaluate('Date.now()')) + 1000);
    await page.route('**/api/*', () => {});
    const age = () => page.locator('small time').last().innerText();
    const before = await age();
    await page.clock.runFor(14_000);
    expect(await page.getByRole('alert').innerText()).toContain('The API is not answering');
    expect(await opacity('main')).toBeLessThan(0.7);
    expect(await age()).not.toBe(before);

    await page.unroute('**/api/*');
    await page.clock.runFor(50_000);
    await page.clock.resume();
    // A read that began while the clock ran ahead looks late for a moment too.
    await until(async () => (await page.getByRole('alert').count()) === 0 && (await opacity('main')) === 1, 30);
  });

  test('what an error leaves standing is dimmed, and says when it was read', async () => {
    await see('1 of 5');
    stub.answer = () => [500, { message: 'Internal server error' }];
    await page.clock.runFor(8000);
    await see('It was read');
    expect(await opacity('main > div:has(table)')).toBeLessThan(0.7);
  });

  test('the timeline names its clock', async () => {
    await open(`clusters/upgrading/operations/${OPERATION}`, 'Roll workers');
    expect(await textOf(page.getByLabel('Timeline'))).toMatch(/on the operation's clock.*ahead of the wall clock/);
  });

  test.each([
    ['', 'Creates that were rolled back'],
    ['clusters/full', '1.33.4'],
  ])('at 760 px no column of #/%s breaks inside a word, or is out of sight', async (path, text) => {
    await open(path, text);
    await page
      .getByRole('table')
      .nth(path ? 3 : 1)
      .waitFor();
    const found = await page.evaluate(() => {
      const broken = [];
      for (const table of document.querySelectorAll('table')) {
        if (table.offsetWidth > table.parentElement.clientWidth) broken.push(`the table ${table.ariaLabel}`);
        const texts = document.createTreeWalker(table, NodeFilter.SHOW_TEXT);
        while (texts.nextNode()) {
          const node = texts.currentNode;
          // Free text and long names may break after a hyphen.
          const words = node.parentElement.closest('.wide, .name:not(.unbroken)') ? /[^\s-]+/g : /\S+/g;
          for (const { 0: word, index } of node.textContent.matchAll(words)) {
            const range = document.createRange();
            range.setStart(node, index);
            range.setEnd(node, index + word.length);
            if (new Set([...range.getClientRects()].map(({ top }) => top)).size > 1) broken.push(word);
          }
        }
      }
      return broken;
    });
    expect(found).toEqual([]);
  });
});

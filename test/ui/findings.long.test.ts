// What members and the sweep find reaches `get`, `validate` and the page, through the deployed stack on modelled machines.
import { SlipwayClient } from '../../lib/client';
import { MIB } from '../../lib/protocol/etcd-space';
import { keys } from '../../lib/protocol/layout';
import { startUi } from '../../lib/ui/server';
import { type Fleet, startFleet, withWorkers } from '../support/fleet';
import { hang, impatient, repaired } from '../support/sickness';
import { apply, clusterNow, http, until } from '../support/workflows';
import { chromiumPath, startBrowser } from './browser';

jest.setTimeout(600_000);

(chromiumPath ? describe : describe.skip)('get, validate and the page', () => {
  let fleet: Fleet;
  let browser;
  let ui;

  beforeAll(async () => {
    [fleet, browser] = await Promise.all([startFleet({ timeScale: 3 }), startBrowser()]);
    const client = new SlipwayClient({ apiUrl: fleet.apiUrl, credentials: 'unsigned' });
    ui = await startUi(client, { local: true, modelled: 'Machines are modelled.', flags: ' --local' });
  });
  afterAll(async () => {
    await browser?.close();
    ui?.stop();
    await fleet?.stop();
  });

  const plain = (text: string) => text.replaceAll('`', '').replace(/\s+/g, ' ');
  const printed = async (...args: string[]) => plain((await fleet.cli(...args)).stdout);

  /** The text of a page, once all of it has loaded. */
  async function shown(path: string, last = 'Groups') {
    const page = await browser.newPage();
    await page.goto(ui.url);
    await page.goto(`${new URL(ui.url).origin}/#/${path}`);
    await page.getByText(last).first().waitFor({ timeout: 60_000 });
    await page
      .getByText(/^Loading/)
      .first()
      .waitFor({ state: 'detached' });
    return plain(
      await page
        .locator('main')
        .innerText()
        .finally(() => page.close()),
    );
  }

  async function expectEverywhere(name: string, words: RegExp[]) {
    const views = [await printed('validate', name), await printed('get', name), await shown(`clusters/${name}`)];
    for (const view of views) for (const each of words) expect(view).toMatch(each);
  }

  test("show etcd's space, warn at 80%, and lead from a full etcd to its remedy", async () => {
    await apply(fleet, 'space', withWorkers([{ name: 'default' }]));
    await expectEverywhere('space', [/control-plane-1 [\d.]+ MiB [\d.]+ MiB .*2048 MiB/, /Alarms: none|no alarms/]);

    // A modelled etcd never fills, so its status is edited, until that is read before the member publishes again.
    const key = keys.status((await clusterNow(fleet, 'space')).id, 'control-plane-1');
    const filled = (sizeMiB: number, alarms: object[], words: RegExp) =>
      until(async () => {
        const status = await fleet.read(key);
        status.etcd.members[0].space.sizeBytes = sizeMiB * MIB;
        await fleet.write(key, { ...status, etcd: { ...status.etcd, alarms } });
        await http(fleet, 'GET', '/clusters/space/validation');
        const views = await Promise.all([printed('get', 'space'), shown('clusters/space')]);
        return views.every((view) => words.test(view)) && views;
      }, 120);
    for (const view of await filled(1639, [], /etcd is nearly full/)) expect(view).toMatch(/1639 MiB .* 80%/);
    for (const view of await filled(2048, [{ type: 'NOSPACE' }], /etcd is full/))
      expect(view).toMatch(/Next:? slipway defrag space/);
  });

  test('show a dead scheduler, an older agent, and the setting that waits for a newer one', async () => {
    const scheduler = { extraArgs: { 'kube-api-qps': '90' } };
    await apply(fleet, 'parts', withWorkers([{ name: 'default' }], { controlPlane: { scheduler } }));
    const [instanceId] = await fleet.ids('parts', 'control-plane');
    await fleet.machineFaults('parts', [{ kind: 'component-exits', component: 'kube-scheduler', instanceId }]);
    await fleet.setInRecord('parts', 'resolved.agentFeatures', []);
    await expectEverywhere('parts', [
      /ControlPlane (\S+ )?kube-scheduler on control-plane-1 keeps exiting/,
      /Pending (agent )?the cluster's agent is too old/,
      /Agent (agent )?the cluster's agent does not check .*slipway roll parts --update-image/,
    ]);
    expect((await fleet.cli('list')).stderr).toContain('parts: kube-scheduler on control-plane-1 keeps exiting');
  });

  test('show what auto repair is about to do, and afterwards why it did', async () => {
    await apply(fleet, 'mended', impatient());
    const [worker] = await fleet.ids('mended', 'default');
    await hang(fleet, 'mended', [worker]);
    await expectEverywhere('mended', [/AutoRepair .*auto repair replaces it/]);

    const { id } = await repaired(fleet, 'mended');
    const views = [
      await printed('operations', 'mended'),
      await printed('operations', 'mended', id),
      await shown('clusters/mended'),
      await shown(`clusters/mended/operations/${id}`, 'Timeline'),
    ];
    for (const view of views) expect(view).toContain(`${worker} of default has not been Ready`);
  });
});

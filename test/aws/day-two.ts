// The operations on the running cluster. Modelled machines have no API server, so there the data is not checked.
import assert from 'node:assert/strict';
import { X509Certificate } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { apply, kubernetes, login, NAME, pathOf, slipway, within } from './cli';

/** Longer than this computer's clock is likely to be off. */
const PAUSE_MS = 10_000;
const UNCHECKED = 'These machines are modelled, so the data was not checked.';

const secret = (name: string) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name }, data: { key: btoa(name) } });
const validNodes = async () =>
  (await slipway('validate', NAME, '--wait', '10m')).nodes.map(({ instanceId }) => instanceId);

export function dayTwo(hasApiServer: boolean) {
  const write = async (name: string) => hasApiServer && apply(await kubernetes(), [secret(name)]);

  /** What was written before the operation must be there after it. */
  async function keeping(name: string, operation: () => Promise<unknown>) {
    await write(name);
    const said = await operation();
    await validNodes();
    if (!hasApiServer) return UNCHECKED;
    const api = await kubernetes();
    const { data } = JSON.parse(await within(2, () => api('GET', pathOf(secret(name)))));
    assert.equal(atob(data.key), name);
    return said;
  }

  async function replacingAll(operation: () => Promise<unknown>) {
    const before = await validNodes();
    await operation();
    const stayed = (await validNodes()).filter((id) => before.includes(id));
    assert.ok(stayed.length === 0, `These machines were not replaced: ${stayed}`);
  }

  return {
    async backup() {
      const { id } = await slipway('backup', NAME);
      await slipway('drill', NAME, '--backup', id);
    },

    roll: () => keeping('before-roll', () => replacingAll(() => slipway('roll', NAME))),

    pointInTime: () =>
      keeping('before-moment', async () => {
        await delay(PAUSE_MS);
        const at = new Date().toISOString();
        await delay(PAUSE_MS);
        await write('after-moment');
        // So that a restore which went past its time would bring this back.
        const later = new Date(Date.now() + PAUSE_MS).toISOString();
        await within(5, async () => {
          const { restorable } = await slipway('get', NAME);
          assert.ok(restorable?.to >= later, `The stream of changes has not reached ${later}.`);
        });
        await slipway('restore', NAME, '--at', at, '--yes');
        if (!hasApiServer) return;
        const api = await kubernetes();
        await within(2, () => assert.rejects(api('GET', pathOf(secret('after-moment'))), /answered 404/));
      }),

    rotation: () =>
      keeping('before-rotation', async () => {
        const old = hasApiServer && (await login());
        await slipway('rotate', NAME, '--keys', 'all', '--yes');
        await slipway('rotate', NAME, '--complete', '--yes');
        if (!old) return;
        const { cluster } = await login();
        const authority = 'certificate-authority-data';
        assert.ok(cluster[authority] !== old.cluster[authority], "The cluster's CA is still the old one.");
        const withOldCertificate = await kubernetes({ cluster, user: old.user });
        await within(2, () => assert.rejects(withOldCertificate('GET', '/api'), /answered 401/));
        const { validTo } = new X509Certificate(Buffer.from(old.user['client-certificate-data'], 'base64'));
        if (Date.parse(validTo) < Date.now())
          return 'The old certificate has expired, so its refusal does not show that the old CA has gone.';
      }),

    stopAndStart: () =>
      keeping('before-stop', () =>
        replacingAll(async () => {
          await slipway('stop', NAME, '--yes').catch(async (error) => {
            // For the checks that follow. It is refused if the stop never began.
            await slipway('start', NAME).catch(() => undefined);
            throw error;
          });
          await slipway('start', NAME);
        }),
      ),
  };
}

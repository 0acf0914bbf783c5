// What each earlier format stored still opens. scripts/record-format.mjs makes a fixture; its keys are made here.

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { restoreSnapshot } from '../../lib/agent/backup/restore';
import { agentContext } from '../../lib/agent/base/context';
import { readSettings } from '../../lib/agent/base/stored';
import { newPki, newUserCa } from '../../lib/pki/cluster-pki';
import { SCHEMA_VERSION } from '../../lib/store/table/records';
import { ensureEtcd } from '../../local-cloud/tools';
import { fakeHost, identity } from '../agent/fixtures';
import { slipway, specFile } from '../real/support';
import { startCloud } from '../support/cloud';
import { step } from '../support/story';
import { operationNow, SMALL, until } from '../support/workflows';
import { bucketOf, FIXTURES, MARKER, NAME, THROWAWAY, tableOf } from './record';

const versions = readdirSync(FIXTURES);

/** The fixture gives the shape, and `fresh` the values that it lacks. */
function filled(stored, fresh) {
  if (stored === THROWAWAY) return fresh;
  if (typeof stored !== 'object') return stored;
  return Object.fromEntries(Object.entries(stored).map(([name, value]) => [name, filled(value, fresh[name])]));
}

test("this release's format has a fixture, and no fixture holds a private key", () => {
  expect(versions).toContain(String(SCHEMA_VERSION));
  for (const version of versions) {
    for (const file of ['table.json', 'bucket.json']) {
      expect(readFileSync(join(FIXTURES, version, file), 'utf8')).not.toContain('PRIVATE KEY');
    }
  }
});

describe.each(versions)('format %s', (version) => {
  const read = (file) => readFileSync(join(FIXTURES, version, file));
  const items = JSON.parse(read('table.json').toString());
  const objects = Object.entries<ReturnType<typeof JSON.parse>>(JSON.parse(read('bucket.json').toString()));
  const objectAt = (pattern) => objects.find(([key]) => pattern.test(key));
  const record = items.find(({ sk }) => sk === 'RECORD');
  const [manifestKey, manifest] = objectAt(/manifest\.json$/);
  let cloud;

  beforeAll(async () => {
    cloud = await startCloud();
    const userCa = await newUserCa();
    const pki = await newPki(userCa.certificate);
    const fresh = { 'pki.json': pki, 'user-ca.json': userCa, 'ca.crt': pki.ca.certificate };
    for (const [key, stored] of objects) {
      const secrets = fresh[key.split('/').at(-1)];
      const value = secrets ? filled(stored, secrets) : stored;
      await bucketOf(cloud).write(key, typeof value === 'string' ? value : JSON.stringify(value));
    }
    await bucketOf(cloud).write(manifestKey.replace('manifest.json', 'snapshot.db.gz'), read('snapshot.db.gz'));
  });
  afterAll(() => cloud?.stop());

  test(
    'the cluster is recovered from the bucket, read from the table, and its backup starts another',
    async () => {
      await step("the bucket's copy of the record rebuilds the cluster", async () => {
        expect(await slipway(cloud, 'recover')).toMatchObject({ recovered: [NAME], skipped: [] });
        expect(await slipway(cloud, 'get', NAME)).toMatchObject({ id: record.id, phase: 'ready' });
      });

      await step("the table's items give the cluster, its operations and a credential", async () => {
        for (const Item of items) await tableOf(cloud).put({ TableName: cloud.stack.table, Item });
        expect(await slipway(cloud, 'list')).toMatchObject([
          { id: record.id, kubernetesVersion: manifest.kubernetesVersion, spec: SMALL },
        ]);
        expect(await slipway(cloud, 'operations', NAME)).toMatchObject([
          { kind: 'drill', status: 'succeeded' },
          { kind: 'create', status: 'succeeded' },
        ]);
        const { users } = await slipway(cloud, 'kubeconfig', NAME, '--static');
        expect(atob(users[0].user['client-certificate-data'])).toContain('BEGIN CERTIFICATE');
      });

      await step("the backup is listed, and passes a create's checks", async () => {
        expect(await slipway(cloud, 'backups', NAME)).toMatchObject([{ id: manifest.id, bytes: manifest.bytes }]);
        const file = specFile(cloud, 'again', SMALL);
        const operation = await slipway(cloud, 'create', '-f', file, '--from-backup', manifest.id, '--no-wait');
        const checked = await until(async () =>
          (await operationNow(cloud, operation)).steps.find(({ name, endedAt }) => name === 'Check backup' && endedAt),
        );
        expect(checked.status).toBe('succeeded');
      });
    },
    3 * 120_000,
  );

  test("the agent reads its settings, and real etcd's tools restore the snapshot", async () => {
    const tools = await ensureEtcd();
    const [, config] = objectAt(/control-plane\/config\//);
    const agent = agentContext(fakeHost({ toolPath: (tool) => join(tools, tool) }), identity, config, bucketOf(cloud));
    expect(await readSettings(agent)).toMatchObject({ generation: 1, members: [{ name: 'control-plane-1' }] });
    await restoreSnapshot(agent, manifest.id, '/data', { name: 'test', address: '127.0.0.1', token: 'test' });
    const database = readFileSync(agent.files.path('/data/member/snap/db'));
    expect(database.includes(`/registry/configmaps/default/${MARKER}`)).toBe(true);
  });
});

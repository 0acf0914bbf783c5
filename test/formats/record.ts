// Has the product make a cluster and a backup on process machines, and keeps what it stored, without any secret.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { DynamoDBDocument } from '@aws-sdk/lib-dynamodb';
import { packageRoot } from '../../lib/package-root';
import { keys } from '../../lib/protocol/layout';
import { Bucket } from '../../lib/store/bucket/bucket';
import { SCHEMA_VERSION } from '../../lib/store/table/records';
import { kubectlOf, slipway, specFile } from '../real/support';
import { type Cloud, startCloud } from '../support/cloud';
import { SMALL } from '../support/workflows';

export const NAME = 'kept';
export const MARKER = 'written-before-the-backup';
export const FIXTURES = join(packageRoot(), 'test/formats/fixtures');
/** Stands where a secret was, or a certificate that is of no use without one. */
export const THROWAWAY = 'THROWAWAY';

export const tableOf = (cloud: Cloud) => DynamoDBDocument.from(new DynamoDB(cloud.clients.config));
export const bucketOf = (cloud: Cloud) => new Bucket(cloud.stack.bucket, cloud.clients.s3);

/** Programs, logs, and commands, which last a day and carry add-ons' keys. */
const LEFT_OUT = /\/(agent|commands|results)\/|\/logs\.json$/;

function withoutSecrets(name: string, value: unknown) {
  const isPem = typeof value === 'string' && value.includes('-----BEGIN');
  return isPem || name === 'secretsKey' || name === 'token' ? THROWAWAY : value;
}

export async function recordFormat() {
  const folder = join(FIXTURES, String(SCHEMA_VERSION));
  if (existsSync(folder)) throw new Error(`${folder} exists, and a recorded format never changes.`);
  const cloud = await startCloud({ machines: 'process' });
  try {
    await slipway(cloud, 'create', '-f', specFile(cloud, NAME, SMALL));
    await (await kubectlOf(cloud, NAME))(`create configmap ${MARKER}`);
    const backup = await slipway(cloud, 'backup', NAME);
    await slipway(cloud, 'drill', NAME);

    const bucket = bucketOf(cloud);
    const objects = {};
    for (const { key } of await bucket.list('')) {
      const otherBackup = /^backups\/.*\/.*\//.test(key) && !key.includes(backup.id);
      if (LEFT_OUT.test(key) || otherBackup || key.endsWith('.gz')) continue;
      const text = (await bucket.read(key))?.body.toString();
      if (text) objects[key] = text.startsWith('{') ? JSON.parse(text) : text;
    }
    const { Items: items } = await tableOf(cloud).scan({ TableName: cloud.stack.table });
    const snapshot = await bucket.read(keys.backup(backup.id, 'snapshot.db.gz'));
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, 'table.json'), `${JSON.stringify(items, withoutSecrets, 1)}\n`);
    writeFileSync(join(folder, 'bucket.json'), `${JSON.stringify(objects, withoutSecrets, 1)}\n`);
    writeFileSync(join(folder, 'snapshot.db.gz'), snapshot.body);
    return folder;
  } finally {
    await cloud.stop();
  }
}

import { randomBytes } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { DynamoDBClient, PutItemCommand } from '@aws-sdk/client-dynamodb';
import { getCapture, saveCapture } from '../../lib/store/table/captures';
import { testStack } from '../support/resources';
import { useEmptyTable } from './support';

useEmptyTable();

test('a large capture comes back byte for byte', async () => {
  const content = gzipSync(randomBytes(250_000));
  await saveCapture('large', 'one', content);
  expect(Buffer.from(await getCapture('large', 'one')).equals(content)).toBe(true);
});

test('a capture stored in format 1 opens', async () => {
  const Item = {
    pk: { S: 'CLUSTER#old' },
    sk: { S: 'CAPTURE#one' },
    schemaVersion: { N: '1' },
    content: { B: gzipSync('{"files":{}}') },
    expiresAt: { N: String(Math.floor(Date.now() / 1000) + 3600) },
  };
  await new DynamoDBClient().send(new PutItemCommand({ TableName: testStack.table, Item }));
  expect(gunzipSync(await getCapture('old', 'one')).toString()).toBe('{"files":{}}');
});

// The credential and issuer functions, with their table and bucket in memory.

import { generateKeyPairSync, X509Certificate } from 'node:crypto';
import { creatorWarnings, grantsOf } from '../../lib/access/grants';
import { answerCredential } from '../../lib/api/endpoints/credential';
import { answerIssuer } from '../../lib/api/endpoints/issuer';
import { newAuthority } from '../../lib/pki/certificates';
import { keys } from '../../lib/protocol/layout';
import { STACK_SETTINGS_VARIABLE } from '../../lib/stack-settings';
import { Bucket } from '../../lib/store/bucket/bucket';
import { recordOf, testStack } from '../support/resources';

const mockClusters = new Map();
jest.mock('../../lib/store/table/clusters', () => ({ getCluster: async (name) => mockClusters.get(name) }));

const iam = (resource, account = '123456789012') => `arn:aws:iam::${account}:${resource}`;
const session = (role, account = '123456789012') => `arn:aws:sts::${account}:assumed-role/${role}/ana@example.com`;
const SSO = 'AWSReservedSSO_Dev_0123456789abcdef';
const cluster = recordOf(
  {
    access: [
      { principal: iam(`role/aws-reserved/sso.amazonaws.com/eu-west-1/${SSO}`), role: 'edit' },
      { principal: iam('user/staff/bo'), role: 'view', groups: ['auditors'] },
      { principal: iam('role/ci'), groups: ['deployers', 'system:masters'] },
    ],
  },
  { createdBy: { arn: 'arn:aws:sts::123456789012:assumed-role/ops/an-earlier-session' } },
);
const objects = new Map();
const { publicKey, privateKey } = generateKeyPairSync('ec', {
  namedCurve: 'P-256',
  publicKeyEncoding: { type: 'spki', format: 'pem' },
  privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
});

beforeAll(async () => {
  process.env[STACK_SETTINGS_VARIABLE] = JSON.stringify(testStack);
  jest
    .spyOn(Bucket.prototype, 'read')
    .mockImplementation(async (key) =>
      objects.has(key) ? { body: Buffer.from(JSON.stringify(objects.get(key))), etag: key } : undefined,
    );
  mockClusters.set('demo', cluster).set('new', { ...cluster, name: 'new', id: 'new-1' });
  objects.set(keys.userCa(cluster.id), await newAuthority('users'));
  objects.set(keys.discovery(cluster.id), { issuer: 'it' }).set(keys.jwks(cluster.id), { keys: [] });
});

describe('credential', () => {
  async function ask(userArn, body = {}, name = 'demo') {
    const response = await answerCredential({
      pathParameters: { name },
      requestContext: { identity: { userArn } },
      body: btoa(JSON.stringify({ publicKey, ...body })),
      isBase64Encoded: true,
    });
    const answer = JSON.parse(response.body);
    const certificate = answer.certificate && new X509Certificate(answer.certificate);
    const groups = certificate?.subject.match(/(?<=^O=).*/gm);
    const minutes = Math.round((Date.parse(answer.expiresAt) - Date.now()) / 60_000);
    return {
      status: response.statusCode,
      type: response.headers['content-type'],
      answer,
      certificate,
      groups,
      minutes,
    };
  }

  test("any session of the creator's role gets a certificate for its key, from the user CA", async () => {
    const { certificate, groups, minutes } = await ask(session('ops'));
    expect(certificate.verify(new X509Certificate(objects.get(keys.userCa(cluster.id)).certificate).publicKey)).toBe(
      true,
    );
    expect(certificate.publicKey.export({ type: 'spki', format: 'pem' })).toBe(publicKey);
    expect(certificate.subject).toContain(`CN=${session('ops')}`);
    expect(groups).toEqual([expect.stringMatching(/^slipway:admin:/)]);
    expect(minutes).toBe(60);
  });

  test.each([session(SSO), iam('user/staff/bo'), iam('user/moved/Bo')])(
    '%s matches, whatever the path',
    async (arn) => {
      expect((await ask(arn)).status).toBe(200);
    },
  );

  test.each([
    iam('user/stranger'),
    iam('root'),
    iam('user/ops'),
    session('ops', '210987654321'),
    session('ops-2'),
    'arn:aws:sts::123456789012:assumed-role/other/ops',
    'arn:aws:sts::123456789012:federated-user/bo',
    undefined,
  ])('%s is a stranger', async (arn) => {
    expect(await ask(arn)).toMatchObject({ status: 403, type: 'application/problem+json', certificate: undefined });
  });

  test('own groups come with a short life, never a reserved one, and not in a limited certificate', async () => {
    const ours = expect.stringMatching(/^slipway:/);
    expect(await ask(session('ci'))).toMatchObject({ groups: [ours, 'deployers'], minutes: 10 });
    expect(await ask(iam('user/staff/bo'), { role: 'view' })).toMatchObject({ groups: [ours] });
  });

  test.each([
    [session(SSO), { role: 'admin' }, 'demo', 403, 'RoleNotGranted'],
    [session('ci'), { role: 'view' }, 'demo', 403, 'RoleNotGranted'],
    [session('ops'), { groups: ['own'] }, 'demo', 400, 'BadRequest'],
    [session('ops'), { publicKey: 'junk' }, 'demo', 400, 'BadRequest'],
    [session('ops'), { publicKey: privateKey }, 'demo', 400, 'BadRequest'],
    [session('ops'), {}, 'absent', 404, 'NoSuchCluster'],
    [session('ops'), {}, 'new', 409, 'NotReady'],
  ])('refusal %#', async (arn, body, name, status, code) => {
    expect(await ask(arn, body, name)).toMatchObject({ status, answer: { code } });
  });
});

describe('issuer', () => {
  const get = (resource, id) => answerIssuer({ resource, pathParameters: { id } });

  test('it serves the two documents', async () => {
    expect((await get('/{id}/.well-known/openid-configuration', cluster.id)).body).toBe('{"issuer":"it"}');
    expect((await get('/{id}/openid/v1/jwks', cluster.id)).body).toBe('{"keys":[]}');
  });

  test.each([
    ['/{id}/openid/v1/jwks', 'absent'],
    ['/{id}/openid/v1/jwks', `${cluster.id}/signer`],
    ['/{id}/signer/user-ca.json', cluster.id],
  ])('it serves nothing else (%#)', async (resource, id) => {
    expect((await get(resource, id)).statusCode).toBe(404);
  });
});

test('an entry lowers the creator only under creatorAccess: none, and otherwise gets a warning', () => {
  const access = [{ principal: iam('role/ops'), role: 'view', groups: [] }];
  const under = (creatorAccess) => ({ ...cluster, spec: { ...cluster.spec, access, creatorAccess } });
  expect(creatorWarnings(under('admin'))).toEqual([expect.stringContaining('spec.access[0]')]);
  expect(creatorWarnings(under('none'))).toEqual([]);
  expect(grantsOf(under('admin')).map(({ role }) => role)).toContain('admin');
  expect(grantsOf(under('none')).map(({ role }) => role)).toEqual(['view']);
});

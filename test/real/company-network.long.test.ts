// Process machines whose only way out is a real proxy, with charts behind a private CA and a password.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { startCloud } from '../support/cloud';
import { CREDENTIALS, startCompany } from '../support/company';
import { step } from '../support/story';
import { accountOf, expectAccount } from '../support/workflows';
import { exits, instancesOf, kubectlOf, MINUTES, slipway, specFile, valid } from './support';

const NAME = 'company';

/** The files under these folders that hold the password, as it is or as a header has it. */
function holdersOfPassword(...folders: string[]) {
  const forms = [CREDENTIALS.password.slice(-9), btoa(`${CREDENTIALS.username}:${CREDENTIALS.password}`)];
  const files = folders.flatMap((folder) =>
    readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((path) => join(folder, path)),
  );
  const plain = files.filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
  expect(plain.length).toBeGreaterThan(50);
  return plain.filter((path) => forms.some((form) => readFileSync(path).includes(form)));
}

test(
  'a cluster lives behind a proxy, and installs private charts once it has their CA and credentials',
  async () => {
    const [cloud, company] = await Promise.all([startCloud({ machines: 'process' }), startCompany()]);
    try {
      const secrets = new SecretsManager(cloud.clients.config);
      const { ARN: SecretId } = await secrets.createSecret({ Name: 'registry', SecretString: CREDENTIALS.password });
      const before = await accountOf(cloud);
      const base = {
        network: { egress: 'public', proxy: { url: `http://127.0.0.1:${company.proxyPort}` } },
        workers: [{ name: 'default', min: 1, max: 1 }],
      };
      const trusting = { ...base, addons: company.addons, trustedCas: [company.caFile] };
      const registries = [company.registry, company.charts].map((host) => ({ host, secretArn: SecretId }));
      const failureOf = async (spec) => (await exits(1, cloud, 'apply', '-f', specFile(cloud, NAME, spec))).error;

      await step("the agent's calls to AWS and the built-in charts pass the proxy", async () => {
        await slipway(cloud, 'create', '-f', specFile(cloud, NAME, base));
        const log = company.logOf('proxy');
        expect(log).toContain(`PUT http://0.0.0.0:${new URL(cloud.awsEndpoint).port}/${cloud.stack.bucket}/`);
        expect(log).toMatch(/GET http:\/\/0\.0\.0\.0:\d+\/helm\.cilium\.io\/index\.yaml/);
        expect(log).not.toContain(':6443');
      });
      const members = await instancesOf(cloud, NAME, 'control-plane-1');

      await step('each thing that is missing is named', async () => {
        const failure = await failureOf({ ...trusting, registries });
        expect(failure).toMatchObject({
          code: 'RegistrySecretUnusable',
          message: expect.stringContaining('is not JSON'),
        });
        await secrets.putSecretValue({ SecretId, SecretString: JSON.stringify({ ...CREDENTIALS, password: 'wrong' }) });
        for (const addon of company.addons) {
          const [untrusted, refused] = [
            await failureOf({ ...base, registries, addons: [addon] }),
            await failureOf({ ...trusting, registries, addons: [addon] }),
          ];
          expect(`${untrusted.message} ${untrusted.hint}`).toContain('`trustedCas`');
          expect(`${refused.message} ${refused.hint}`).toContain('`registries`');
        }
        expect(await instancesOf(cloud, NAME, 'control-plane-1')).toEqual(members);
      });

      await step('one apply brings the CA, the credentials and the charts', async () => {
        await secrets.putSecretValue({ SecretId, SecretString: JSON.stringify(CREDENTIALS) });
        const file = specFile(cloud, NAME, { ...trusting, registries });
        await slipway(cloud, 'apply', '-f', file);
        const kubectl = await kubectlOf(cloud, NAME);
        const chartOf = (release) => kubectl(`get configmap ${release} --output=jsonpath={.data.chart}`);
        expect(await Promise.all(company.addons.map(({ name }) => chartOf(name)))).toEqual(['packed', 'plain']);
        for (const host of [company.registry, company.charts])
          expect(company.logOf('proxy')).toContain(`CONNECT ${host}`);
        expect(await valid(cloud, NAME)).toMatchObject({ valid: true });
        await exits(0, cloud, 'plan', '-f', file, '--detailed-exitcode');
      });

      await step("the password is in no log, no machine's file and no object", async () => {
        expect(holdersOfPassword(cloud.home)).toEqual([]);
        const { s3 } = cloud.clients;
        const Bucket = cloud.stack.bucket;
        for (const { Key } of (await s3.listObjectsV2({ Bucket, Prefix: 'clusters/' })).Contents) {
          const text = await s3.getObject({ Bucket, Key }).then(({ Body }) => Body.transformToString(), String);
          expect([Key, text.includes(CREDENTIALS.password.slice(-9))]).toEqual([Key, false]);
        }
      });

      await slipway(cloud, 'delete', NAME, '--yes', '--purge');
      await expectAccount(cloud, before);
    } finally {
      await Promise.all([cloud.stop(), company.stop()]);
    }
  },
  25 * MINUTES,
);

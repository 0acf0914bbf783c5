// What the kubelet is told about private registries, and what an agent that is too old is said to lack.
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { parse } from 'yaml';
import { CREDENTIAL_PROVIDER_CONFIG } from '../../lib/agent/linux/system';
import { systemFiles } from '../../lib/agent/linux/system-files';
import { credentialResponse } from '../../lib/agent/nodes/registry-credentials';
import { awaitingAgent } from '../../lib/inspect/validation/components';
import { specOf } from '../spec/support';
import { startEndpoint } from '../support/endpoint';
import { workerConfig } from './fixtures';

const HOST = 'registry.example.com:5000';
const configWith = (secretArn) =>
  workerConfig({ cluster: { ...workerConfig().cluster, registries: [{ host: HOST, secretArn }] } });

test("the kubelet asks the agent for the spec's registries, and gets the secret as it is now, for that host alone", async () => {
  const endpoint = await startEndpoint();
  try {
    const secrets = new SecretsManager(endpoint.clients.config);
    const { ARN } = await secrets.createSecret({ Name: 'registry', SecretString: 'robot:hunter2' });
    const config = configWith(ARN);
    const { providers } = parse(systemFiles(config)[CREDENTIAL_PROVIDER_CONFIG]);
    expect(providers.at(-1)).toMatchObject({ name: 'slipway-agent', matchImages: [HOST] });

    const refusal = await credentialResponse({ config }, `${HOST}/team/app:1`).catch(String);
    expect(refusal).toContain('is not JSON');
    expect(refusal).not.toContain('hunter2');

    const credentials = { username: 'robot', password: 'hunter2' };
    await secrets.putSecretValue({ SecretId: ARN, SecretString: JSON.stringify(credentials) });
    expect((await credentialResponse({ config }, `${HOST}/team/app:1`)).auth).toEqual({ [HOST]: credentials });
    expect((await credentialResponse({ config }, 'registry.example.com/team/app:1')).auth).toEqual({});
  } finally {
    await endpoint.stop();
  }
}, 120_000);

test('a proxy is said not to be in force until the cluster has an agent that knows of it', () => {
  const spec = specOf({ network: { proxy: { url: 'http://proxy.example.com:3128' } } });
  const failuresWith = (agentFeatures) => awaitingAgent({ name: 'shop', spec, resolved: { agentFeatures } });
  expect(failuresWith([])).toMatchObject([{ kind: 'Pending', message: expect.stringContaining('network.proxy') }]);
  expect(failuresWith(['company-network'])).toEqual([]);
});

// The agent as the kubelet's credential provider, for the hosts in the spec's `registries`.
import { json } from 'node:stream/consumers';
import type { AgentContext } from '../base/context';
import { credentialsOf, registryOf } from '../base/registries';

export const CREDENTIAL_PROVIDER_API = 'credentialprovider.kubelet.k8s.io/v1';
export const REGISTRY_CREDENTIALS_JOB = 'registry-credentials';

/** The kubelet names an image in full, with its registry. */
export async function credentialResponse({ config }: Pick<AgentContext, 'config'>, image: string): Promise<object> {
  const registry = registryOf(config, image.split('/')[0] ?? '');
  return {
    apiVersion: CREDENTIAL_PROVIDER_API,
    kind: 'CredentialProviderResponse',
    cacheKeyType: 'Registry',
    auth: registry ? { [registry.host]: await credentialsOf(registry) } : {},
  };
}

/** The kubelet keeps the answer in memory, and logs only what goes to standard error. */
export async function provideCredentials(agent: AgentContext): Promise<void> {
  const { image } = (await json(process.stdin)) as { image: string };
  process.stdout.write(JSON.stringify(await credentialResponse(agent, image)));
}

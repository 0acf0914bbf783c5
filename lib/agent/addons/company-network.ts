// Add-ons are fetched with the spec's proxy, CAs and registries, which this member may not have been launched with.
import { rootCertificates } from 'node:tls';
import { Failure } from '../../failure';
import { type CompanyNetwork, proxyVariables } from '../../protocol/company-network';
import { keys } from '../../protocol/layout';
import type { AgentContext } from '../base/context';
import { paths } from '../base/paths';
import type { Runner } from '../base/program';

const BUNDLE = `${paths.state}/add-on-cas.pem`;

async function trustVariables(
  { bucket, config, files }: AgentContext,
  hashes: string[],
): Promise<Record<string, string>> {
  const certificates = [...rootCertificates];
  for (const hash of hashes) {
    const stored = await bucket.read(keys.trustedCa(config.cluster.id, hash));
    if (!stored)
      throw new Failure('AddonFailed', 'A file of trustedCas is not in the bucket', 'Run `slipway apply` again.');
    certificates.push(stored.body.toString());
  }
  await files.write(BUNDLE, certificates.join('\n'));
  return { SSL_CERT_FILE: files.path(BUNDLE), CURL_CA_BUNDLE: files.path(BUNDLE) };
}

export async function withNetwork(agent: AgentContext, network: CompanyNetwork | undefined): Promise<AgentContext> {
  if (!network) return agent;
  const env = {
    ...proxyVariables(network),
    ...(network.trustedCas && (await trustVariables(agent, network.trustedCas))),
  };
  const through =
    (run: Runner): Runner =>
    (args, options) =>
      run(args, { ...options, env: { ...env, ...options?.env } });
  const config = { ...agent.config, cluster: { ...agent.config.cluster, registries: network.registries } };
  return { ...agent, config, helm: through(agent.helm), curl: through(agent.curl) };
}

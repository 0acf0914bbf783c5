// A worker's side of getting its node's certificates.
import { Failure } from '../../failure';
import { instanceArn, keys } from '../../protocol/layout';
import type { JoinInfo } from '../../protocol/reports';
import { sha256 } from '../../sha256';
import type { AgentContext } from '../base/context';
import { paths } from '../base/paths';
import { ifFound, KubeApi } from '../kubernetes/api';
import { certificatesIn } from '../kubernetes/key-files';
import { daysLeft, placeClientCertificate } from './kubelet-files';
import { ASKING_LABEL, denialOf, REQUESTS, SIGNER, type SigningRequest } from './request';

const RENEW_DAYS = 90;

export async function lacksCertificates(agent: AgentContext): Promise<boolean> {
  const left = await Promise.all([paths.kubeletCertificate, paths.kubeletServing].map((path) => daysLeft(agent, path)));
  return Math.min(...left) <= 0;
}

/** Workers are born together. Up to a month between them keeps their kubelets from restarting together. */
export async function servingIsDue(agent: AgentContext): Promise<boolean> {
  const share = Number.parseInt(sha256(agent.identity.instanceId).slice(0, 4), 16) / 0x10000;
  return (await daysLeft(agent, paths.kubeletServing)) < RENEW_DAYS - 30 * share;
}

/** One request, which is posted again if the cluster loses it. */
export class CertificateRequest {
  private made?: { key: string; request: string };

  constructor(private readonly agent: AgentContext) {}

  /** True once the certificates are in their files. */
  async poll({ token }: JoinInfo): Promise<boolean> {
    const { agent } = this;
    const { instanceId } = agent.identity;
    this.made ??= await this.prove();
    const { key, request } = this.made;
    const name = `${instanceId}-${sha256(request).slice(0, 12)}`;
    const body = {
      metadata: { name, labels: { [ASKING_LABEL]: instanceId } },
      spec: {
        request: Buffer.from(request).toString('base64'),
        signerName: SIGNER,
        usages: ['digital signature', 'client auth', 'server auth'],
      },
    };
    const answered = await KubeApi.useToken(
      agent,
      token,
      async (api) =>
        (await ifFound(api.get<SigningRequest>(`${REQUESTS}/${name}`))) ?? api.post<SigningRequest>(REQUESTS, body),
    );

    const denial = denialOf(answered);
    const [client, server] = certificatesIn(Buffer.from(answered.status?.certificate ?? '', 'base64').toString());
    if (denial || server) this.made = undefined;
    if (denial)
      throw new Failure(
        'NodeRefused',
        `The cluster refused this node's certificates: ${denial}`,
        'The machine asks again by itself.',
      );
    if (!server) return false;
    if ((await daysLeft(agent, paths.kubeletCertificate)) <= 0)
      await placeClientCertificate(agent, `${client}\n${key}`);
    await agent.files.write(paths.kubeletServing, `${server}\n${key}`);
    return true;
  }

  private async prove(): Promise<{ key: string; request: string }> {
    const { bucket, config, identity } = this.agent;
    const made = await (await import('../../pki/certificates')).newRequest(identity.instanceId);
    await bucket.write(
      keys.proof(config.cluster.id, instanceArn(config.cluster, identity.instanceId)),
      sha256(made.request),
    );
    return made;
  }
}

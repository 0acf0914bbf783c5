// A member's job: it signs a worker's certificates, for that worker's own name and address only.

import { setTimeout as delay } from 'node:timers/promises';
import { isDenied } from '../../aws/errors';
import { messageOf } from '../../failure';
import { instanceArn, keys } from '../../protocol/layout';
import { sha256 } from '../../sha256';
import type { AgentContext } from '../base/context';
import type { LiveInstance } from '../base/instances';
import { liveInstances } from '../base/instances';
import { KubeApi } from '../kubernetes/api';
import { readSigner } from '../kubernetes/key-files';
import { ASKING_LABEL, REQUESTS, SIGNER, type SigningRequest } from './request';

const PAUSE_MS = 1_500;
const LISTED_WITHIN_MS = 300_000;

type Machines = Map<string, LiveInstance>;
type Verdict = { certificates: string } | { denial: string };

/** Nothing while EC2 may only be slow to list the machine. Of the request, only its key is used. */
async function judge(
  agent: AgentContext,
  machines: Machines,
  { metadata, spec }: SigningRequest,
): Promise<Verdict | undefined> {
  const { cluster } = agent.config;
  const id = metadata.labels?.[ASKING_LABEL] ?? '';
  const request = Buffer.from(spec.request, 'base64').toString();
  const proof = await agent.bucket.read(keys.proof(cluster.id, instanceArn(cluster, id)));
  if (proof?.body.toString() !== sha256(request))
    return { denial: `The folder of ${id} holds no proof of this request.` };
  const address = machines.get(id)?.address;
  const isOld = Date.now() - Date.parse(metadata.creationTimestamp ?? '') > LISTED_WITHIN_MS;
  if (!address) return isOld ? { denial: `EC2 does not list ${id} among the cluster's machines.` } : undefined;
  // Loaded here, so that a member that nobody asks does not pay for the library.
  const { signNodeCertificates } = await import('../../pki/certificates');
  const { client, server } = await signNodeCertificates(await readSigner(agent), request, { name: id, address });
  return { certificates: client + server };
}

/** The worker then fails its boot with this, where it would otherwise wait in silence. */
function deniedOver(error: unknown): Verdict {
  if (!isDenied(error)) throw error;
  return {
    denial: `The control plane's role may not read the proof. Compare it with \`slipway iam-policy\`: ${messageOf(error)}`,
  };
}

/** The members race, and the API server takes the first answer. */
async function answer(api: KubeApi, { metadata, status }: SigningRequest, verdict: Verdict): Promise<void> {
  const path = `${REQUESTS}/${metadata.name}`;
  const said = 'denial' in verdict ? { type: 'Denied', message: verdict.denial } : { type: 'Approved' };
  if (!status?.conditions?.length) {
    await api.merge(`${path}/approval`, {
      status: { conditions: [{ ...said, status: 'True', reason: 'SlipwayProof' }] },
    });
  }
  const isOpen = !status?.certificate && (status?.conditions ?? []).every(({ type }) => type === 'Approved');
  if ('certificates' in verdict && isOpen) {
    await api.merge(`${path}/status`, {
      status: { certificate: Buffer.from(verdict.certificates).toString('base64') },
    });
  }
  await api.merge(path, { metadata: { labels: { [ASKING_LABEL]: null } } });
}

async function answerAll(agent: AgentContext, api: KubeApi): Promise<void> {
  const query = { labelSelector: ASKING_LABEL, fieldSelector: `spec.signerName=${SIGNER}` };
  const requests = await api.list<SigningRequest>(REQUESTS, query);
  if (requests.length === 0) return;
  const machines = await liveInstances(agent);
  const answers = requests.map(async (request) => {
    try {
      const verdict = await judge(agent, machines, request).catch(deniedOver);
      if (verdict) await answer(api, request, verdict);
    } catch (error) {
      agent.log(`The request ${request.metadata.name} was not answered here: ${messageOf(error)}`);
    }
  });
  await Promise.all(answers);
}

/** One connection lasts about a minute, since the agent's own certificate changes now and then. */
async function answerForAWhile(agent: AgentContext, api: KubeApi): Promise<void> {
  for (let round = 0; round < 40; round++) {
    await answerAll(agent, api);
    await delay(PAUSE_MS);
  }
}

export async function keepSigning(agent: AgentContext): Promise<never> {
  for (let complaint: string | undefined; ; ) {
    const problem = await KubeApi.use(agent, (api) => answerForAWhile(agent, api)).then(() => undefined, messageOf);
    if (problem && problem !== complaint) agent.log(`Could not answer the nodes' requests: ${problem}`);
    if (problem) await delay(PAUSE_MS);
    complaint = problem;
  }
}

// The pod-identity webhook. Each member serves it to its own API server, so it needs no pod, image or network plugin.

import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { createServer, type Server } from 'node:https';
import { json } from 'node:stream/consumers';
import { messageOf } from '../../failure';
import type { KeyPair } from '../../protocol/machine-config';
import { WEBHOOK_ADDRESS, WEBHOOK_PORT } from '../../protocol/pod-identity';
import type { AgentContext } from '../base/context';
import { ifFound, KubeApi } from '../kubernetes/api';
import { readSigner } from '../kubernetes/key-files';
import { type Annotated, type PatchOperation, type Pod, patchFor } from './mutation';

/** How soon its certificate follows a new CA. The old one is trusted for minutes more. */
const LOOK_SECONDS = 5;
const DAY_SECONDS = 86_400;
const CERTIFICATE_SECONDS = 365 * DAY_SECONDS;

interface Review {
  request: { uid: string; namespace: string; object: Pod };
}

async function newCertificate(signer: KeyPair): Promise<{ cert: string; key: string }> {
  // Loaded here, so that the agent's other runs do not pay for the library.
  const { newServerCertificate } = await import('../../pki/certificates');
  const { certificate, key } = await newServerCertificate(signer, [WEBHOOK_ADDRESS], CERTIFICATE_SECONDS);
  return { cert: certificate, key };
}

/** The account is read each time: a cache would miss one that was made or annotated a moment before its pod. */
async function patchOf(agent: AgentContext, { namespace, object: pod }: Review['request']): Promise<PatchOperation[]> {
  const name = pod.spec.serviceAccountName;
  if (!name) return [];
  const path = `/api/v1/namespaces/${encodeURIComponent(namespace)}/serviceaccounts/${encodeURIComponent(name)}`;
  const account = await KubeApi.use(agent, (api) => ifFound(api.get<Annotated>(path)));
  return account ? patchFor(pod, account, agent.config.cluster.region) : [];
}

async function answer(agent: AgentContext, incoming: IncomingMessage): Promise<object> {
  const { request } = (await json(incoming)) as Review;
  const patch = await patchOf(agent, request);
  const change = { patchType: 'JSONPatch', patch: Buffer.from(JSON.stringify(patch)).toString('base64') };
  const response = { uid: request.uid, allowed: true, ...(patch.length > 0 && change) };
  return { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response };
}

export async function startWebhook(agent: AgentContext, port: number): Promise<Server> {
  const server = createServer(await newCertificate(await readSigner(agent)), async (incoming, outgoing) => {
    try {
      const body = JSON.stringify(await answer(agent, incoming));
      outgoing.writeHead(200, { 'content-type': 'application/json' }).end(body);
    } catch (error) {
      agent.log(`A pod could not be reviewed: ${messageOf(error)}`);
      outgoing.writeHead(500).end();
    }
  });
  // Longer than the API server keeps an idle connection, so that it never writes to one that is closing.
  server.keepAliveTimeout = 120_000;
  await once(server.listen(port, WEBHOOK_ADDRESS), 'listening');
  return server;
}

/** Ends only by failing. */
export async function serveWebhook(agent: AgentContext): Promise<void> {
  const server = await startWebhook(agent, WEBHOOK_PORT);
  let made = { by: '', at: 0 };
  const renew = async (): Promise<void> => {
    const signer = await readSigner(agent);
    if (signer.certificate === made.by && Date.now() - made.at < DAY_SECONDS * 1000) return;
    server.setSecureContext(await newCertificate(signer));
    made = { by: signer.certificate, at: Date.now() };
  };
  const renewal = setInterval(() => {
    renew().catch((error: unknown) => agent.log(`The webhook's certificate could not be renewed: ${messageOf(error)}`));
  }, LOOK_SECONDS * 1000);
  await once(server, 'close').finally(() => clearInterval(renewal));
}

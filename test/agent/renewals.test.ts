// Nodes' renewals during a rotation of the CA, on a real API server and controller manager on loopback.
import { execFileSync, spawn } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { paths } from '../../lib/agent/base/paths';
import { keyFiles } from '../../lib/agent/kubernetes/key-files';
import { followKeys } from '../../lib/agent/member/key-copies';
import { REQUESTS, type SigningRequest } from '../../lib/agent/nodes/request';
import { newKeys, newPki } from '../../lib/pki/cluster-pki';
import { settled } from '../../lib/pki/keys-in-force';
import { ensureKubernetes } from '../../local-cloud/tools';
import { startControlPlane, until } from '../addons/control-plane';

jest.setTimeout(200_000);

const RBAC = 'rbac.authorization.k8s.io';
const NODE = 'system:node:i-0rolledaway';

test('a renewal that is asked for between the commands is dropped with the old CA, and a later one is signed', async () => {
  const { agent, api, ca, connect, stop } = await startControlPlane(undefined, ['csrapproving']);
  const next = await newKeys(['ca']);
  const at = (path: string) => agent.files.path(path);
  await agent.files.write(keyFiles.signer, next.ca.certificate);
  await agent.files.write(keyFiles.signerKey, next.ca.key);
  await agent.files.write(keyFiles.clientAuthorities, ca.certificate);
  const signer = spawn(
    join(await ensureKubernetes(), 'kube-controller-manager'),
    [
      `--kubeconfig=${at(paths.agentKubeconfig)}`,
      `--cluster-signing-cert-file=${at(keyFiles.signer)}`,
      `--cluster-signing-key-file=${at(keyFiles.signerKey)}`,
      '--controllers=csrsigning',
      '--leader-elect=false',
      '--secure-port=0',
    ],
    { stdio: 'ignore' },
  );
  const signerEnded = once(signer, 'exit');
  try {
    // As kubeadm makes it.
    await api.post(`/apis/${RBAC}/v1/clusterrolebindings`, {
      metadata: { name: 'kubeadm:node-autoapprove-certificate-rotation' },
      roleRef: {
        apiGroup: RBAC,
        kind: 'ClusterRole',
        name: 'system:certificates.k8s.io:certificatesigningrequests:selfnodeclient',
      },
      subjects: [{ apiGroup: RBAC, kind: 'Group', name: 'system:nodes' }],
    });
    // A member's Node authorizer gives this, and this API server has only RBAC.
    await api.post(`/apis/${RBAC}/v1/clusterrolebindings`, {
      metadata: { name: 'nodes-ask' },
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'system:node-bootstrapper' },
      subjects: [{ apiGroup: RBAC, kind: 'Group', name: 'system:nodes' }],
    });
    const between = { ...(await newPki('')), ca, rotation: { id: '1', keys: ['ca'], step: 'sign', next } };
    const follow = (pki) => followKeys({ ...agent, bucket: { readJson: async () => pki } });
    await follow(between);
    await delay(1_000);

    const flags = `-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /O=system:nodes/CN=${NODE}`;
    const request = execFileSync('openssl', ['req', '-new', ...flags.split(' '), '-keyout', at('node.key')], {
      stdio: 'pipe',
    });
    const node = await connect({ user: NODE, groups: ['system:nodes'] });
    const ask = () =>
      node.post(REQUESTS, {
        metadata: { name: 'renewal' },
        spec: {
          request: request.toString('base64'),
          signerName: 'kubernetes.io/kube-apiserver-client-kubelet',
          usages: ['digital signature', 'client auth'],
        },
      });
    const statusNow = async () => (await api.get<SigningRequest>(`${REQUESTS}/renewal`)).status;
    await ask();
    await delay(3_000);
    expect(await statusNow()).toEqual({});

    await follow(settled(between));
    await expect(statusNow()).rejects.toMatchObject({ status: 404 });

    await ask();
    const issued = await until(async () => new X509Certificate(atob((await statusNow()).certificate)), 40);
    expect(issued.verify(new X509Certificate(next.ca.certificate).publicKey)).toBe(true);
  } finally {
    signer.kill('SIGKILL');
    await signerEnded;
    await stop();
  }
});

// While two CAs are trusted, whoever has stolen a node's old certificate must not renew it under the new CA.
import type { Pki } from '../../protocol/machine-config';
import { ifFound, type KubeApi } from '../kubernetes/api';
import { REQUESTS, type SigningRequest } from '../nodes/request';

const RBAC = 'rbac.authorization.k8s.io';
const APPROVAL = `/apis/${RBAC}/v1/clusterrolebindings/kubeadm:node-autoapprove-certificate-rotation`;
const NODES = { apiGroup: RBAC, kind: 'Group', name: 'system:nodes' };

/** They would be approved as soon as renewals are allowed. A kubelet whose request has gone asks again. */
async function dropWaitingRenewals(api: KubeApi): Promise<void> {
  const fieldSelector = 'spec.signerName=kubernetes.io/kube-apiserver-client-kubelet';
  for (const { metadata, status } of await api.list<SigningRequest>(REQUESTS, { fieldSelector })) {
    if (!status?.certificate) await ifFound(api.delete(`${REQUESTS}/${metadata.name}`));
  }
}

/** Has nodes' renewals approved, unless the CA is being rotated. */
export async function guardRenewals(api: KubeApi, { rotation }: Pki): Promise<void> {
  const approval = await ifFound(api.get<{ subjects?: object[] }>(APPROVAL));
  if (!approval) return;
  const isAllowed = !rotation?.keys.includes('ca');
  if (isAllowed && !approval.subjects?.length) await dropWaitingRenewals(api);
  await api.merge(APPROVAL, { subjects: isAllowed ? [NODES] : [] });
}

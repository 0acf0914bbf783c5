// How a worker asks for its node's certificates. The join token lets it post a request and no more. The proof is the
// request's hash in the worker's own folder of the bucket, which IAM lets no other machine write.

export const REQUESTS = '/apis/certificates.k8s.io/v1/certificatesigningrequests';
/** Members are this signer. The controller manager neither approves nor signs for it. */
export const SIGNER = 'slipway.io/node';
/** Its value is the instance's id. A member takes it off once it has answered. */
export const ASKING_LABEL = 'slipway.io/asking-for';

export interface SigningRequest {
  metadata: { name: string; creationTimestamp?: string; labels?: Record<string, string> };
  /** `request` is PEM in base64. */
  spec: { request: string; signerName: string };
  /** `certificate` is PEM in base64: the client's, and then the server's. */
  status?: { certificate?: string; conditions?: { type: string; message?: string }[] };
}

export const denialOf = ({ status }: SigningRequest): string | undefined =>
  status?.conditions?.find(({ type }) => type === 'Denied')?.message;

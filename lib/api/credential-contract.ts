// Apart from the other routes' contracts, which take the credential function longer to build than it takes to sign.
import * as z from 'zod';

export const credentialRequest = z.strictObject({
  publicKey: z.string().describe('SubjectPublicKeyInfo, in PEM.'),
  role: z.enum(['admin', 'edit', 'view']).optional().describe("For less than the caller's rights."),
});

export const credential = z
  .object({ certificate: z.string(), expiresAt: z.string().meta({ format: 'date-time' }) })
  .meta({ id: 'Credential' });

export const createCredential = {
  summary: "Sign a short-lived client certificate. A caller who is not in the cluster's `access` gets 403.",
  body: credentialRequest,
  status: 200,
  answer: credential,
} as const;

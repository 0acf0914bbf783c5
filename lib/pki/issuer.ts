// The two public documents by which others verify a cluster's service-account tokens.
import { createHash, createPublicKey, type JsonWebKey } from 'node:crypto';

/** As the API server derives it for the `kid` of each token: the SHA-256 of the key's DER form. */
export function keyId(publicKeyPem: string): string {
  const der = createPublicKey(publicKeyPem).export({ type: 'spki', format: 'der' });
  return createHash('sha256').update(der).digest('base64url');
}

/** How long a verifier is told that it may keep these documents. */
export const ISSUER_CACHE_SECONDS = 300;

export function jwks(...publicKeyPems: string[]): { keys: JsonWebKey[] } {
  const keyOf = (pem: string): JsonWebKey => createPublicKey(pem).export({ format: 'jwk' });
  return { keys: publicKeyPems.map((pem) => ({ use: 'sig', alg: 'RS256', kid: keyId(pem), ...keyOf(pem) })) };
}

export function discoveryDocument(issuerUrl: string): Record<string, string | string[]> {
  return {
    issuer: issuerUrl,
    jwks_uri: `${issuerUrl}/openid/v1/jwks`,
    // Nobody logs in here, but the standard requires the field.
    authorization_endpoint: 'urn:kubernetes:programmatic_authorization',
    response_types_supported: ['id_token'],
    subject_types_supported: ['public'],
    id_token_signing_alg_values_supported: ['RS256'],
    claims_supported: ['sub', 'iss'],
  };
}

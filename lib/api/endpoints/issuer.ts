// Anyone may call this. It serves each cluster's discovery document and public keys, and nothing else.

import type { APIGatewayProxyEvent, APIGatewayProxyResult } from 'aws-lambda';
import { Refusal } from '../../failure';
import { log } from '../../log';
import { ISSUER_CACHE_SECONDS } from '../../pki/issuer';
import { keys } from '../../protocol/layout';
import { stackSettings } from '../../stack-settings';
import { Bucket } from '../../store/bucket/bucket';
import { jsonResponse, problemResponse } from '../problem';

const DOCUMENTS = new Map([
  ['/{id}/.well-known/openid-configuration', keys.discovery],
  ['/{id}/openid/v1/jwks', keys.jwks],
]);

export async function answerIssuer(event: APIGatewayProxyEvent): Promise<APIGatewayProxyResult> {
  try {
    const id = event.pathParameters?.id ?? '';
    const key = /^[a-z0-9-]{1,63}$/.test(id) ? DOCUMENTS.get(event.resource)?.(id) : undefined;
    const document = key && (await new Bucket(stackSettings().bucket).readJson(key));
    if (document) return jsonResponse(200, document, { 'cache-control': `public, max-age=${ISSUER_CACHE_SECONDS}` });
    return problemResponse(new Refusal(404, 'NotFound', 'There is no such document.', ''));
  } catch (error) {
    log.error('The request failed', { error });
    return problemResponse(error);
  }
}

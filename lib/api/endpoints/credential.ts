import type { APIGatewayProxyEvent, APIGatewayProxyResult } from 'aws-lambda';
import { identityOf } from '../../access/identity';
import { Refusal } from '../../failure';
import { requireCluster } from '../../inspect/record/refusal';
import { log } from '../../log';
import { signClientCertificate, UnusableKey } from '../../pki/certificates';
import { isWholeAuthority } from '../../pki/whole';
import { keys } from '../../protocol/layout';
import type { KeyPair } from '../../protocol/machine-config';
import { stackSettings } from '../../stack-settings';
import { Bucket } from '../../store/bucket/bucket';
import { readRecord } from '../../store/bucket/records';
import { createCredential } from '../credential-contract';
import { jsonResponse, problemResponse } from '../problem';
import { type Handler, readRequest } from '../request';

const sign: Handler<'createCredential'> = async ({ params, body, requester }) => {
  const cluster = await requireCluster(params.name);
  const identity = identityOf(cluster, requester.caller.arn, body.role);
  const authority = await readRecord<KeyPair>(new Bucket(stackSettings().bucket), keys.userCa(cluster.id));
  if (cluster.readyAt && !cluster.doomed && !isWholeAuthority(authority)) {
    const message = `The user CA of ${cluster.name} is missing from the bucket, or damaged.`;
    throw new Refusal(409, 'NotReady', message, '`slipway apply` makes a new one.');
  }
  if (!authority) {
    const message = `The cluster ${cluster.name} is ${cluster.phase}, and has no certificate authority.`;
    throw new Refusal(409, 'NotReady', message, `See \`slipway operations ${cluster.name}\`.`);
  }
  try {
    const { certificate, expiresAt } = await signClientCertificate(authority, {
      ...identity,
      publicKey: body.publicKey,
    });
    log.info('Signed a certificate', { ...identity, clusterId: cluster.id });
    return { certificate, expiresAt: expiresAt.toISOString() };
  } catch (error) {
    if (!(error instanceof UnusableKey)) throw error;
    const problems = [{ path: 'publicKey', message: error.message }];
    throw new Refusal(400, 'BadRequest', 'The public key cannot be used.', '', problems);
  }
};

export async function answerCredential(event: APIGatewayProxyEvent): Promise<APIGatewayProxyResult> {
  log.resetKeys();
  log.appendKeys({ cluster: event.pathParameters?.name, caller: event.requestContext.identity.userArn });
  try {
    return jsonResponse(200, await sign(readRequest(createCredential, event)));
  } catch (error) {
    const response = problemResponse(error);
    if (response.statusCode >= 500) log.error('The request failed', { error });
    else log.info('Refused', { status: response.statusCode });
    return response;
  }
}

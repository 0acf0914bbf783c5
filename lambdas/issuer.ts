import type { APIGatewayProxyEvent, APIGatewayProxyResult, Context } from 'aws-lambda';
import { answerIssuer } from '../lib/api/endpoints/issuer';
import { log } from '../lib/log';

export async function handler(event: APIGatewayProxyEvent, context: Context): Promise<APIGatewayProxyResult> {
  log.addContext(context);
  return answerIssuer(event);
}

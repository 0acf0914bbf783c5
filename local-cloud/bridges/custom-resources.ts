// CloudFormation's side of a custom resource: it invokes the provider, and waits for its answer at a URL.
import type { Functions } from '../lambda/functions';
import { RESPONSE_HOST } from '../lambda/sites';

interface Request {
  RequestId: string;
  ServiceToken: string;
  PhysicalResourceId?: string;
}

/** CloudFormation guide, "Custom resource response objects". */
const MAX_ANSWER_BYTES = 4096;

export class CustomResources {
  private readonly waiting = new Map<string, (answer: object) => void>();

  constructor(private readonly functions: Functions) {}

  ask(request: Request): Promise<object> {
    const { RequestId, ServiceToken, PhysicalResourceId = RequestId } = request;
    return new Promise<object>((resolve) => {
      this.waiting.set(RequestId, resolve);
      this.functions
        .invokeAsync(ServiceToken, { ...request, ResponseURL: `https://${RESPONSE_HOST}/${RequestId}` })
        .catch((error: Error) => resolve({ Status: 'FAILED', Reason: error.message, PhysicalResourceId }));
    }).finally(() => this.waiting.delete(RequestId));
  }

  answer(requestId: string, body: Buffer): void {
    const tooLong = body.length > MAX_ANSWER_BYTES && { Status: 'FAILED', Reason: 'Response object is too long.' };
    this.waiting.get(requestId)?.({ ...JSON.parse(body.toString()), ...tooLong });
  }
}

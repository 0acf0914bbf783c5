// What joins moto's records to running code: both APIs, the event rules, and the state machines' calls to functions.
import type { IncomingMessage } from 'node:http';
import { AwsError, type Reply } from '../endpoint/reply';
import { afterSuccess, type Rule, type RuleContext } from '../endpoint/rule';
import { Functions } from '../lambda/functions';
import type { Site } from '../lambda/install';
import { RESPONSE_HOST } from '../lambda/sites';
import { gateway } from './api-gateway';
import { type DeployedApi, readApi } from './api-routes';
import { CustomResources } from './custom-resources';
import { EventBus } from './event-bridge';
import { isEventPattern } from './event-pattern';
import { json, type Serve } from './http';

const DEPLOYS: Record<string, string[]> = {
  cloudformation: ['CreateStack', 'UpdateStack', 'ExecuteChangeSet', 'DeleteStack'],
  events: ['PutRule', 'DeleteRule', 'EnableRule', 'DisableRule', 'PutTargets', 'RemoveTargets'],
};

export class Bridges {
  readonly functions: Functions;
  readonly events: EventBus;
  private readonly customResources: CustomResources;
  private readonly apis = new Map<string, Promise<DeployedApi>>();

  constructor(
    private readonly context: RuleContext,
    site: Site,
    lambdaConcurrency?: number,
  ) {
    this.functions = new Functions(context, site, lambdaConcurrency);
    this.customResources = new CustomResources(this.functions);
    this.events = new EventBus(context, this.functions);
  }

  /** Reads what is deployed now. */
  async reload(): Promise<void> {
    this.apis.clear();
    this.functions.forget();
    await this.events.load();
  }

  /** Starts the function that serves an API's first route, ahead of the first request. */
  async warm(deployedUrl: string): Promise<void> {
    const [route] = (await this.api(apiIdOf(deployedUrl))).routes;
    if (route) await this.functions.warm(route.functionArn);
  }

  private api(id: string): Promise<DeployedApi> {
    const api = this.apis.get(id) ?? readApi(id, this.context.moto.config);
    this.apis.set(id, api);
    return api;
  }

  /** Serves the API of this URL, which has the form `https://ID.execute-api…/STAGE`. */
  gateway(deployedUrl: string): Serve {
    return gateway(() => this.api(apiIdOf(deployedUrl)), new URL(deployedUrl).pathname.slice(1), this.functions);
  }

  /** Serves moto's state machines and stacks, the sites that `fetchLocally` sends here, and `localDropEvents`. */
  async control(request: IncomingMessage, body: Buffer): Promise<Reply> {
    const { method, url = '' } = request;
    const [, host = '', first = ''] = url.split('/');
    if (host.includes('.execute-api.')) {
      return this.gateway(`https://${host}/${first}`)(
        Object.assign(request, { url: url.slice(host.length + 1) }),
        body,
      );
    }
    if (host === RESPONSE_HOST) {
      this.customResources.answer(first, body);
      return json(200, {});
    }
    const input = JSON.parse(body.toString() || 'null');
    switch (`${method} ${url}`) {
      case 'POST /invoke':
        return json(200, await this.functions.invoke(input.name, input.event));
      case 'POST /custom-resource':
        return json(200, await this.customResources.ask(input));
      case 'POST /execution-status':
        this.events.put('aws.states', 'Step Functions Execution Status Change', [input.executionArn], input);
        return json(200, {});
      case 'PUT /dropped-events':
        if (!Array.isArray(input) || !input.every(isEventPattern)) {
          return json(400, { message: 'Give a JSON array of event patterns, such as [{"source": ["aws.states"]}].' });
        }
        this.events.dropped = input;
        return json(200, {});
      default:
        return json(404, { message: `No route ${method} ${url}.` });
    }
  }

  /** For the endpoint. */
  rules(): Rule[] {
    const reloads = Object.entries(DEPLOYS).map(([service, actions]) =>
      afterSuccess(service, actions, () => this.reload()),
    );
    return [...reloads, this.events.putEventsRule(), this.invokeRule()];
  }

  private invokeRule(): Rule {
    return {
      service: 'lambda',
      handle: async (call, next) => {
        const name = /\/functions\/([^/]+)\/invocations/.exec(call.url)?.[1];
        if (!name) return next(call);
        const answer = await this.functions.invoke(decodeURIComponent(name), JSON.parse(call.body.toString() || '{}'));
        if (answer.kind === 'refused') throw new AwsError(answer.code, answer.message, answer.status);
        const reply = json(200, answer.payload);
        if (answer.kind === 'failed') reply.headers['x-amz-function-error'] = 'Unhandled';
        return reply;
      },
    };
  }
}

function apiIdOf(deployedUrl: string): string {
  return new URL(deployedUrl).hostname.split('.')[0] ?? '';
}

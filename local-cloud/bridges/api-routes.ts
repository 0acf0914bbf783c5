import { APIGateway, paginateGetResources } from '@aws-sdk/client-api-gateway';
import type { ClientConfig } from '../endpoint/clients';

export interface DeployedRoute {
  method: string;
  /** With parameters in braces. */
  path: string;
  functionArn: string;
  needsIam: boolean;
}

export interface DeployedApi {
  id: string;
  routes: DeployedRoute[];
  /** Whether every body is passed on as bytes. */
  binary: boolean;
}

export interface Match {
  route: DeployedRoute;
  /** Not decoded, as API Gateway gives them. */
  parameters: Record<string, string>;
}

export async function readApi(id: string, config: ClientConfig): Promise<DeployedApi> {
  const client = new APIGateway(config);
  const routes: DeployedRoute[] = [];
  for await (const { items = [] } of paginateGetResources({ client }, { restApiId: id, embed: ['methods'] })) {
    for (const { path = '/', resourceMethods = {} } of items) {
      for (const [method, { authorizationType, methodIntegration }] of Object.entries(resourceMethods)) {
        const functionArn = /\/functions\/(.+)\/invocations$/.exec(methodIntegration?.uri ?? '')?.[1];
        if (functionArn) routes.push({ method, path, functionArn, needsIam: authorizationType === 'AWS_IAM' });
      }
    }
  }
  const { binaryMediaTypes = [] } = await client.getRestApi({ restApiId: id });
  return { id, routes, binary: binaryMediaTypes.includes('*/*') };
}

function parametersOf(template: string, path: string): Match['parameters'] | undefined {
  const wanted = template.split('/');
  const given = path.replace(/(.)\/$/, '$1').split('/');
  if (wanted.length !== given.length) return undefined;
  const parameters: Match['parameters'] = {};
  for (const [index, part] of wanted.entries()) {
    const value = given[index] ?? '';
    if (part.startsWith('{') && value) parameters[part.slice(1, -1)] = value;
    else if (part !== value) return undefined;
  }
  return parameters;
}

/** A fixed part of a path wins over a parameter. */
export function matchRoute(routes: DeployedRoute[], method: string, path: string): Match | undefined {
  const matches = routes.flatMap((route) => {
    const parameters = route.method === method && parametersOf(route.path, path);
    return parameters ? [{ route, parameters }] : [];
  });
  return matches.sort((a, b) => Object.keys(a.parameters).length - Object.keys(b.parameters).length)[0];
}

import * as z from 'zod';
import { type Contract, contracts } from './contracts';
import { type RouteName, routes } from './routes';
import { problem } from './schemas';

type Json = Record<string, unknown>;

const COMPONENTS = '#/components/schemas/';

const DESCRIPTION = `Creates and runs Kubernetes clusters on AWS. Sign every request with SigV4, for the service execute-api.

To limit a caller to some names, allow it only paths such as \`/clusters/ci-*\`, for each method. It then creates with \
\`PUT /clusters/{name}\`. Under that path the spec must have the same name, and uploads and backups are those of that name. \
Only \`POST /clusters\` starts a cluster from another name's backup. Buckets that the stack allows are open to every spec.`;

const STARTED = {
  description: 'Started.',
  headers: {
    Location: { description: 'The URL to poll until `status` is not `running`.', schema: { type: 'string' } },
  },
};

/** `specSchema` is the JSON Schema of a cluster spec. */
export function openApiDocument(version: string, specSchema: object): Json {
  const { $schema: _dialect, $id: _id, ...spec } = specSchema as Json;
  const components: Json = { ClusterSpec: spec };
  const jsonSchema = (schema: z.ZodType): Json => {
    // Inside a list, a schema with an id becomes a reference too.
    const text = JSON.stringify(z.toJSONSchema(z.array(schema), { unrepresentable: 'any' }), (key, value) =>
      // Answers may gain fields.
      key === 'additionalProperties' && value === false ? undefined : value,
    );
    const { $defs = {}, items } = JSON.parse(text.replaceAll('#/$defs/', COMPONENTS));
    for (const [name, { id: _name, ...definition }] of Object.entries<Json>($defs)) components[name] = definition;
    return items;
  };

  const paths: Record<string, Json> = {};
  for (const name of Object.keys(routes) as RouteName[]) {
    const { method, path } = routes[name];
    paths[path] = { ...paths[path], [method.toLowerCase()]: operationOf(name, jsonSchema) };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Slipway', version, description: DESCRIPTION },
    servers: [{ url: '{apiUrl}', variables: { apiUrl: { default: '/', description: 'As `deploy` prints it.' } } }],
    security: [{ sigv4: [] }],
    paths,
    components: {
      schemas: components,
      securitySchemes: {
        sigv4: { type: 'apiKey', in: 'header', name: 'Authorization', 'x-amazon-apigateway-authtype': 'awsSigv4' },
      },
    },
  };
}

function operationOf(name: RouteName, jsonSchema: (schema: z.ZodType) => Json): Json {
  const { summary, query, body, headers, status, answer }: Contract = contracts[name];
  const text = { type: 'string' };
  const json = (schema: z.ZodType): Json => ({ 'application/json': { schema: jsonSchema(schema) } });
  const spec = { schema: { $ref: `${COMPONENTS}ClusterSpec` } };
  return {
    operationId: name,
    summary,
    'x-slipway-caller': routes[name].caller,
    parameters: [
      ...[...routes[name].path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
        name,
        in: 'path',
        required: true,
        schema: text,
      })),
      ...Object.entries<z.ZodType>(query?.shape ?? {}).map(([name, schema]) => ({
        name,
        in: 'query',
        required: !schema.safeParse(undefined).success,
        schema: jsonSchema(schema),
      })),
      ...Object.entries(headers ?? {}).map(([name, description]) => ({
        name,
        in: 'header',
        description,
        schema: text,
      })),
    ],
    requestBody: body && {
      required: body === 'spec' || !body.safeParse({}).success,
      content: body === 'spec' ? { 'application/json': spec, 'application/yaml': spec } : json(body),
    },
    responses: {
      [status]: { ...(status === 202 ? STARTED : { description: 'Done.' }), content: json(answer) },
      default: { description: 'An error.', content: { 'application/problem+json': { schema: jsonSchema(problem) } } },
    },
  };
}

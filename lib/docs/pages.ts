import { version } from '../../package.json';
import { openApiDocument } from '../api/openapi';
import { clusterJsonSchema } from '../spec/json-schema';
import { cliPage } from './cli-page';
import { errorsPage } from './errors-page';
import { specPage } from './spec-page';
import { workflowsPage } from './workflows-page';

const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

/** What `npm run docs` writes, by path from the package's root. */
export function generatedPages(): Record<string, string> {
  return {
    'docs/cli.md': cliPage(),
    'docs/errors.md': errorsPage(),
    'docs/spec.md': specPage(),
    'docs/workflows.md': workflowsPage(),
    'docs/openapi.json': json(openApiDocument(version, clusterJsonSchema())),
    'schema/cluster.schema.json': json(clusterJsonSchema()),
  };
}

import { clusterJsonSchema } from '../spec/json-schema';
import { LIMITS } from '../spec/values/limits';
import { code, markdownTable, page } from './markdown';

/** The part of JSON Schema that the spec uses. */
interface Schema {
  type?: string | string[];
  description?: string;
  default?: unknown;
  const?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
}

const INTRODUCTION = `A spec is YAML or JSON, and only \`metadata.name\` is required. \`slipway init\` writes one to start from, and
\`slipway check -f FILE\` lists every problem in it, or prints it with its defaults. For completion in an editor, use
[the JSON Schema](../schema/cluster.schema.json).

A local file that a spec names is relative to the spec's folder, and the CLI uploads it. Other callers
\`PUT\` it to \`/clusters/{name}/uploads/{sha256}\` and name it as \`upload://<sha256>\`.`;

const LIMIT_ROWS: [string, number][] = [
  ['Bytes in a file', LIMITS.fileBytes],
  ['Bytes as JSON, with its defaults', LIMITS.acceptedBytes],
  ['Levels of nesting', LIMITS.depth],
  ['YAML aliases', LIMITS.aliases],
  ['Worker groups', LIMITS.workerGroups],
  ['Machines in a group', LIMITS.machinesInGroup],
  ['Subnets', LIMITS.subnets],
  ['Tags', LIMITS.tags],
  ['Access entries', LIMITS.accessEntries],
  ['Service accounts', LIMITS.serviceAccounts],
  ['Add-ons', LIMITS.addons],
];

function typeOf(schema: Schema): string {
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(', ');
  const values = schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
  if (values) return values.map((value) => code(String(value))).join(', ');
  if (schema.items) return `list of ${typeOf(schema.items)}`;
  return schema.type === 'object' ? 'map' : [schema.type].flat().join(', ');
}

function rowOf(path: string, field: Schema, required: boolean): string[] {
  const hasDefault = field.default !== undefined && !field.properties && !field.items?.properties;
  const fallback = hasDefault ? code(JSON.stringify(field.default)) : '';
  return [code(path), typeOf(field), required ? 'required' : fallback, field.description ?? ''];
}

function rowsOf(schema: Schema, prefix = ''): string[][] {
  return Object.entries(schema.properties ?? {}).flatMap(([name, field]) => [
    rowOf(prefix + name, field, schema.required?.includes(name) ?? false),
    ...(field.items ? rowsOf(field.items, `${prefix}${name}[].`) : rowsOf(field, `${prefix}${name}.`)),
  ]);
}

export function specPage(): string {
  const root = clusterJsonSchema() as Schema;
  const { spec = {}, ...head } = root.properties ?? {};
  const fields = Object.entries(spec.properties ?? {});
  const isSection = (field: Schema): boolean => Boolean((field.items ?? field).properties);
  const table = (rows: string[][]): string => markdownTable(['Field', 'Type', 'Default', 'Meaning'], rows);
  return page([
    '# The cluster spec',
    INTRODUCTION,
    table([
      ...rowsOf({ ...root, properties: head }),
      ...fields.filter(([, field]) => !isSection(field)).map(([name, field]) => rowOf(`spec.${name}`, field, false)),
    ]),
    ...fields
      .filter(([, field]) => isSection(field))
      .flatMap(([name, field]) => [
        `## ${code(`spec.${name}${field.items ? '[]' : ''}`)}`,
        field.description ?? '',
        table(rowsOf(field.items ?? field)),
      ]),
    '## Limits',
    markdownTable(
      ['What', 'At most'],
      LIMIT_ROWS.map(([what, most]) => [what, most.toLocaleString('en')]),
    ),
  ]);
}

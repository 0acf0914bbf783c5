// Writes the converted spec as YAML for people to read.
import { Document, isMap, isScalar, isSeq, Scalar, visit } from 'yaml';
import { quoteForGo } from '../spec/go-yaml';
import { isMapping } from '../spec/values/mapping';
import type { Conversion } from './shared/conversion';

const TEXT_MAPS = new Set(['tags', 'labels', 'extraArgs']);
/** For these an empty list is not the default. */
const MEANT_EMPTY = new Set(['workers', 'allowedCidrs']);
const WIDTH = 110;

/** Without what is undefined or empty. */
export function compact(value: unknown, key = ''): unknown {
  if (Array.isArray(value))
    return value.length > 0 || MEANT_EMPTY.has(key) ? value.map((item) => compact(item) ?? {}) : undefined;
  if (!isMapping(value)) return value;
  const entries = Object.entries(value)
    .map(([name, child]) => [name, TEXT_MAPS.has(key) ? child : compact(child, name)])
    .filter(([, child]) => child !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function droppedComment({ notes }: Conversion): string | undefined {
  const paths = notes.filter(({ action }) => action === 'dropped').map(({ path }) => path);
  const lines: string[] = [];
  for (const path of new Set(paths)) {
    const last = lines.at(-1);
    if (last && last.length + path.length < WIDTH) lines[lines.length - 1] = `${last}, ${path}`;
    else lines.push(`   ${path}`);
  }
  return lines.length > 0 ? [' Not carried over (the notes of the import say why):', ...lines].join('\n') : undefined;
}

export function render(cluster: unknown, origin: string, conversion: Conversion): string {
  // The quotes that YAML 1.1 needs, around `no` for one, keep the file the same for every reader.
  const document = quoteForGo(new Document(cluster, { aliasDuplicateObjects: false, compat: 'yaml-1.1' }));
  visit(document, {
    Pair(_index, { key, value }) {
      if (!isScalar(key) || !isScalar(value)) return;
      if (key.value === 'kubernetesVersion') value.type = Scalar.QUOTE_DOUBLE;
      if (conversion.isDefault(key.value, value.value)) value.comment = " the source tool's default";
    },
    Seq(_index, list) {
      list.flow =
        list.items.every((item) => isScalar(item) && !/\s/.test(`${item.value}`)) &&
        JSON.stringify(list).length < WIDTH - 20;
    },
  });
  const subnets = document.getIn(['spec', 'network', 'subnets']);
  for (const subnet of isSeq(subnets) ? subnets.items.filter(isMap) : []) subnet.flow = true;
  document.commentBefore = ` Imported from ${origin}. What is not set here has Slipway's default:\n \`slipway check -f FILE\` shows it all, and \`slipway plan -f FILE\` what would be made.`;
  document.comment = droppedComment(conversion) ?? null;
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}

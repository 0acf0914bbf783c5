import { type Finding, fileError, formatPath, type Problem, SpecError } from '../problems';
import type { Cluster } from '../schema';
import { cleanText } from '../text';
import { isMapping } from '../values/mapping';
import { readDocuments, type SourceDocument } from './documents';
import { FORMAT_NAMES, type ForeignFormat, formatOfDocument, formatOfText } from './formats';
import { validateCluster } from './validate';

export { formatProblem, type Problem, SpecError } from '../problems';

export interface ParsedCluster {
  cluster: Cluster;
  warnings: Problem[];
}

export interface ParseOptions {
  /** For the `slipway import` command in a message. */
  fileName?: string;
  /** Replaces `metadata.name`, which the file may then leave out. */
  name?: string;
  now?: Date;
}

function foreignError(format: ForeignFormat, fileName = 'FILE'): SpecError {
  const argument = /^[\w./-]+$/.test(fileName) ? fileName : `'${fileName.replaceAll("'", "'\\''")}'`;
  return fileError(`this is ${FORMAT_NAMES[format]}, not a Slipway spec. Convert it with: slipway import ${argument}`);
}

function onlyDocument(text: string, fileName?: string): SourceDocument {
  const textFormat = formatOfText(text);
  if (textFormat) throw foreignError(textFormat, fileName);
  const documents = readDocuments(text);
  const format = documents.map(({ value }) => formatOfDocument(value)).find(Boolean);
  if (format) throw foreignError(format, fileName);
  const [first, ...others] = documents;
  if (!first) throw fileError('the file is empty: a spec needs at least metadata.name');
  if (others.length > 0) {
    throw new SpecError(
      others.map((each) => ({
        path: '',
        message: `document ${each.position} cannot be used: a file holds one Cluster`,
        line: each.lineOf([]),
      })),
    );
  }
  return first;
}

/** Reads a spec in YAML or JSON, and fills in its defaults. Throws a `SpecError` that lists every problem. */
export function parseCluster(input: Uint8Array | string, options: ParseOptions = {}): ParsedCluster {
  const document = onlyDocument(cleanText(input), options.fileName);
  const { value, lineOf, spellingOf } = document;
  if (!isMapping(value)) throw fileError('a spec is a map with the keys metadata and spec', lineOf([]));
  if (options.name !== undefined)
    value.metadata = { ...(isMapping(value.metadata) ? value.metadata : {}), name: options.name };
  const { cluster, findings, warnings } = validateCluster(value, spellingOf, options.now);
  const located = ({ path, message }: Finding): Required<Omit<Problem, 'file'>> => ({
    path: formatPath(path),
    message,
    line: lineOf(path),
  });
  if (!cluster) throw new SpecError(findings.map(located).sort((a, b) => a.line - b.line));
  return { cluster, warnings: [...document.warnings, ...warnings].map(located) };
}

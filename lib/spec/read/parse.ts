import { type Finding, fileError, formatPath, type Path, type Problem, SpecError } from '../problems';
import type { Cluster } from '../schema';
import { cleanText } from '../text';
import { isMapping } from '../values/mapping';
import { readDocuments, type SourceDocument } from './documents';
import { FORMAT_NAMES, type ForeignFormat, formatOfDocument, formatOfText } from './formats';
import { type Layer, type Origin, originOf, overlaid } from './overlays';
import { validateCluster } from './validate';

export { formatProblem, type Problem, SpecError } from '../problems';

export interface ParsedCluster {
  cluster: Cluster;
  warnings: Problem[];
  /** Where a value was written. `file` is set only for an overlay. */
  placeOf(path: Path): Pick<Problem, 'file'> & { line: number };
}

export interface Overlay {
  input: Uint8Array | string;
  file: string;
}

export interface ParseOptions {
  /** For the `slipway import` command in a message. */
  fileName?: string;
  /** Replaces `metadata.name`, which the file may then leave out. */
  name?: string;
  /** Merged over the spec, in this order. */
  overlays?: Overlay[];
  now?: Date;
}

function foreignError(format: ForeignFormat, fileName = 'FILE'): SpecError {
  const argument = /^[\w./-]+$/.test(fileName) ? fileName : `'${fileName.replaceAll("'", "'\\''")}'`;
  return fileError(`this is ${FORMAT_NAMES[format]}, not a Slipway spec. Convert it with: slipway import ${argument}`);
}

function onlyDocument(text: string, fileName?: string): SourceDocument | undefined {
  const textFormat = formatOfText(text);
  if (textFormat) throw foreignError(textFormat, fileName);
  const documents = readDocuments(text);
  const format = documents.map(({ value }) => formatOfDocument(value)).find(Boolean);
  if (format) throw foreignError(format, fileName);
  const [first, ...others] = documents;
  if (others.length > 0) {
    throw new SpecError(
      others.map((each) => ({
        path: '',
        message: `document ${each.position} cannot be used: a file holds one Cluster`,
        line: each.lineOf([]),
      })),
    );
  }
  if (first && !isMapping(first.value))
    throw fileError('a spec is a map with the keys metadata and spec', first.lineOf([]));
  return first;
}

/** One that is empty changes nothing. */
function readOverlay({ input, file }: Overlay): Layer[] {
  try {
    const document = onlyDocument(cleanText(input), file);
    return document ? [{ ...document, file }] : [];
  } catch (error) {
    throw error instanceof SpecError ? new SpecError(error.problems.map((problem) => ({ ...problem, file }))) : error;
  }
}

/** Reads a spec in YAML or JSON, and fills in its defaults. Throws a `SpecError` that lists every problem. */
export function parseCluster(input: Uint8Array | string, options: ParseOptions = {}): ParsedCluster {
  const base: Layer | undefined = onlyDocument(cleanText(input), options.fileName);
  if (!base) throw fileError('the file is empty: a spec needs at least metadata.name');
  const overlays = (options.overlays ?? []).flatMap(readOverlay);
  const value = overlaid(base, overlays) as Record<string, unknown>;
  if (options.name !== undefined)
    value.metadata = { ...(isMapping(value.metadata) ? value.metadata : {}), name: options.name };

  const origin = (path: Path): Origin => originOf(value, [base, ...overlays], path);
  const placeIn = ({ layer, path }: Origin): ReturnType<ParsedCluster['placeOf']> => ({
    ...(layer.file && { file: layer.file }),
    line: layer.lineOf(path),
  });
  const located = ({ path, message }: Finding, at = origin(path)): Problem & { line: number } => ({
    path: formatPath(path),
    message,
    ...placeIn(at),
  });
  const spellingOf = (path: Path): string | undefined => origin(path).layer.spellingOf(origin(path).path);
  const { cluster, findings, warnings } = validateCluster(value, spellingOf, options.now);
  if (!cluster) throw new SpecError(findings.map((each) => located(each)).sort((a, b) => a.line - b.line));
  const ofText = [base, ...overlays].flatMap((layer) =>
    layer.warnings.map((each) => located(each, { layer, path: each.path })),
  );
  return {
    cluster,
    warnings: [...ofText, ...warnings.map((each) => located(each))],
    placeOf: (path) => placeIn(origin(path)),
  };
}

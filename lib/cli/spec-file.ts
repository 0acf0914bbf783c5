import { dirname, resolve } from 'node:path';
import { Document } from 'yaml';
import { counted } from '../counted';
import { quoteForGo } from '../spec/go-yaml';
import { type Overlay, type ParsedCluster, parseCluster, SpecError } from '../spec/read/parse';
import type { Cluster } from '../spec/schema';
import { LIMITS } from '../spec/values/limits';
import { BadInput, type FieldProblem, problemLine } from './errors';
import { nameOfInput, readInput } from './files';
import type { SpecSource } from './options';
import type { Output } from './output';

export interface SpecFile {
  cluster: Cluster;
  /** What the local file at this path of the spec is relative to: the folder of the file that names it. */
  folderOf(path: string): string;
  /** Adds the files' names and lines to problems that were found elsewhere. */
  locate(problems: FieldProblem[]): FieldProblem[];
}

export function invalid(title: string, problems: FieldProblem[]): BadInput {
  return new BadInput('InvalidSpec', `${title} has ${counted(problems.length, 'problem')}.`, '', problems);
}

/** Quotes what helm, or an older YAML reader, would take for a boolean or a number. */
export function specYaml(cluster: object): string {
  const document = new Document(cluster, { aliasDuplicateObjects: false, compat: 'yaml-1.1' });
  return quoteForGo(document).toString({ lineWidth: 0 });
}

/** For text that is not the user's file, so its lines mean nothing to them. */
export function checkedSpec(text: string, title: string): Cluster {
  try {
    return parseCluster(text).cluster;
  } catch (error) {
    if (!(error instanceof SpecError)) throw error;
    throw invalid(
      title,
      error.problems.map(({ path, message }) => ({ path, message })),
    );
  }
}

export async function readSpecFile({ file: path, overlay = [], name }: SpecSource, output: Output): Promise<SpecFile> {
  const paths = [path, ...overlay];
  if (paths.filter((each) => each === '-').length > 1) {
    throw new BadInput('UnreadableFile', 'Only one of the spec and its overlays can come from standard input.');
  }
  const bytes = await readInput(path, LIMITS.fileBytes);
  const overlays: Overlay[] = [];
  for (const each of overlay)
    overlays.push({ input: await readInput(each, LIMITS.fileBytes), file: nameOfInput(each) });
  const inFiles = (problems: FieldProblem[]): FieldProblem[] =>
    problems.map((problem) => ({ ...problem, file: problem.file ?? nameOfInput(path) }));
  let parsed: ParsedCluster;
  try {
    parsed = parseCluster(bytes, { fileName: path, name, overlays });
  } catch (error) {
    throw error instanceof SpecError ? invalid(paths.map(nameOfInput).join(' with '), inFiles(error.problems)) : error;
  }
  for (const warning of inFiles(parsed.warnings)) output.say(`Warning: ${problemLine(warning).trim()}`);
  const placeOf = (at: string): ReturnType<ParsedCluster['placeOf']> => parsed.placeOf(at.match(/[^.[\]]+/g) ?? []);
  return {
    cluster: parsed.cluster,
    folderOf: (at) => {
      const source = overlay.find((each) => nameOfInput(each) === placeOf(at).file) ?? path;
      return source === '-' ? process.cwd() : dirname(resolve(source));
    },
    locate: (problems) => inFiles(problems.map((each) => ({ ...each, ...placeOf(each.path) }))),
  };
}

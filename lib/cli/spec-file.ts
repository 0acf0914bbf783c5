import { dirname, resolve } from 'node:path';
import { Document } from 'yaml';
import { counted } from '../counted';
import { quoteForGo } from '../spec/go-yaml';
import { readDocuments } from '../spec/read/documents';
import { type ParsedCluster, parseCluster, SpecError } from '../spec/read/parse';
import type { Cluster } from '../spec/schema';
import { cleanText } from '../spec/text';
import { LIMITS } from '../spec/values/limits';
import { BadInput, type FieldProblem, problemLine } from './errors';
import { nameOfInput, readInput } from './files';
import type { Output } from './output';

export interface SpecFile {
  cluster: Cluster;
  /** What its local files are relative to. */
  folder: string;
  /** Adds this file's name and lines to problems that were found elsewhere. */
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

export async function readSpecFile(path: string, output: Output, name?: string): Promise<SpecFile> {
  const bytes = await readInput(path, LIMITS.fileBytes);
  const file = nameOfInput(path);
  const inFile = (problems: FieldProblem[]): FieldProblem[] => problems.map((problem) => ({ ...problem, file }));
  let parsed: ParsedCluster;
  try {
    parsed = parseCluster(bytes, { fileName: path, name });
  } catch (error) {
    throw error instanceof SpecError ? invalid(file, inFile(error.problems)) : error;
  }
  for (const warning of inFile(parsed.warnings)) output.say(`Warning: ${problemLine(warning).trim()}`);
  return {
    cluster: parsed.cluster,
    folder: path === '-' ? process.cwd() : dirname(resolve(path)),
    locate: (problems) => {
      const [document] = readDocuments(cleanText(bytes));
      return inFile(problems.map((each) => ({ ...each, line: document?.lineOf(each.path.match(/[^.[\]]+/g) ?? []) })));
    },
  };
}

// From files to parsed documents, and the tool that they belong to.

import { fileError, type Problem, SpecError } from '../../spec/problems';
import { readDocuments } from '../../spec/read/documents';
import { FORMAT_NAMES, type ForeignFormat, formatOfDocument, isTfvars } from '../../spec/read/formats';
import { API_VERSION } from '../../spec/schema';
import { cleanText } from '../../spec/text';
import { isMapping } from '../../spec/values/mapping';
import type { Source } from './field';
import { readHcl } from './hcl';
import { placeholdersOfText } from './placeholders';

export interface InputFile {
  name: string;
  content: Uint8Array;
}

/** A Terraform variables file may be JSON too. */
export function formatOf({ value }: Source): ForeignFormat | undefined {
  const isKubify = isMapping(value) && ['cluster_name', 'cluster_type'].some((key) => key in value);
  return formatOfDocument(value) ?? (isKubify ? 'kubify' : undefined);
}

async function sourcesOfFile({ name, content }: InputFile): Promise<Source[]> {
  const text = cleanText(content);
  try {
    const isHcl = isTfvars(text) && !/^\s*(?:\{|["']?baseDomain["']?:)/m.test(text.split('=')[0] ?? '');
    const documents = isHcl ? [await readHcl(text)] : readDocuments(text);
    if (documents.length === 0) throw fileError('the file is empty');
    return documents.map((document) => ({ ...document, file: name }));
  } catch (error) {
    if (!(error instanceof SpecError)) throw error;
    const placeholders = placeholdersOfText(
      text,
      error.problems.map(({ line }) => line),
    );
    throw placeholders.length > 0 ? new SpecError(placeholders) : error;
  }
}

export function documentProblem({ file, position, lineOf }: Source, why: string): Problem {
  return { file, line: lineOf([]), path: '', message: `document ${position} cannot be used: ${why}` };
}

function unrecognised(source: Source): Problem {
  const isOurs = isMapping(source.value) && source.value.apiVersion === API_VERSION;
  const formats = Object.values(FORMAT_NAMES).join(', nor ');
  return documentProblem(source, isOurs ? 'it is a Slipway spec already' : `it is not ${formats}`);
}

export async function readSources(files: InputFile[]): Promise<{ format: ForeignFormat; sources: Source[] }> {
  const sources: Source[] = [];
  const problems: Problem[] = [];
  for (const file of files) {
    try {
      sources.push(...(await sourcesOfFile(file)));
    } catch (error) {
      if (!(error instanceof SpecError)) throw error;
      problems.push(...error.problems.map((problem) => ({ ...problem, file: file.name })));
    }
  }
  if (problems.length > 0) throw new SpecError(problems);
  const format = sources.map(formatOf).find(Boolean);
  if (!format) throw sources.length > 0 ? new SpecError(sources.map(unrecognised)) : fileError('no file was given');
  return { format, sources };
}

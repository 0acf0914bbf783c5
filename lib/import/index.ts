// Converts other tools' cluster files. Each reader takes what it can from `Field`s, and the rest gets a note.

import { valueAt } from '../spec/checks/issues';
import { type Finding, formatPath, type Problem, SpecError } from '../spec/problems';
import { FORMAT_NAMES, type ForeignFormat } from '../spec/read/formats';
import { validateCluster } from '../spec/read/validate';
import { API_VERSION, type Cluster } from '../spec/schema';
import { region } from '../spec/sections/values';
import { isMapping } from '../spec/values/mapping';
import { readEksctl } from './eksctl';
import { readKops } from './kops';
import { readKubify } from './kubify';
import { readOpenShift } from './openshift';
import { compact, render } from './render';
import { Conversion, type Draft, type Note } from './shared/conversion';
import { Field, type Source } from './shared/field';
import { noteLeftovers } from './shared/leftovers';
import { documentProblem, formatOf, type InputFile, readSources } from './shared/sources';

export type { InputFile, Note };

export interface ImportOptions {
  /** Moves the cluster to this region, zone for zone by letter. */
  region?: string;
  /** Fails if a setting for access, egress or encryption is dropped. */
  strict?: boolean;
}

export interface Imported {
  cluster: Cluster;
  notes: Note[];
  /** Short and commented, for `slipway check` and `slipway create`. */
  yaml: string;
}

const SINGLE_DOCUMENT_READERS = { eksctl: readEksctl, openshift: readOpenShift, kubify: readKubify };

function read(format: ForeignFormat, documents: Field[]): Draft {
  if (format === 'kops') return readKops(documents);
  const [first, ...others] = documents as [Field, ...Field[]];
  if (others.length > 0)
    throw new SpecError(others.map(({ source }) => documentProblem(source, 'import one cluster at a time')));
  return SINGLE_DOCUMENT_READERS[format](first);
}

/** These look like objects, but the API server has none of them, so an add-on with one would fail. */
const COMPONENT_FILES = new Map([
  [
    'KubeSchedulerConfiguration',
    'put it in spec.controlPlane.files with clientConnection.kubeconfig set to /etc/kubernetes/scheduler.conf, and give its path as spec.controlPlane.scheduler.extraArgs.config',
  ],
  ['KubeletConfiguration', "set what has a flag in a group's kubelet.extraArgs"],
  ['Policy', 'save it beside the spec, and name it in spec.api.auditPolicy'],
]);

function adviceFor(apiVersion: string, kind: string): string {
  if (!/^(?:(?:[a-z-]+\.config|kubeadm|audit|apiserver)\.k8s\.io)\//.test(apiVersion))
    return 'a Kubernetes object is not part of a spec: put it in a manifest under spec.addons';
  return `it configures a component, and is no object of the cluster: ${COMPONENT_FILES.get(kind) ?? 'Slipway writes this file itself'}`;
}

/** A Kubernetes object beside the cluster gets a note. Anything else is a mistake. */
function setAside(source: Source, format: ForeignFormat, conversion: Conversion): void {
  const { value, file, position } = source;
  if (!formatOf(source) && isMapping(value) && value.apiVersion && value.kind && value.kind !== 'InstanceGroup') {
    const field = new Field(conversion, { ...source, label: `${file}, document ${position}` }, value);
    field.drop(adviceFor(String(value.apiVersion), String(value.kind)));
  } else conversion.problems.push(documentProblem(source, `it is not ${FORMAT_NAMES[format]}, as the rest is`));
}

/** Points into the input, where the value came from there. */
function problemOf({ path, message }: Finding, draft: unknown, { origins }: Conversion): Problem {
  const value = valueAt(draft, path);
  const origin = typeof value === 'string' ? origins.get(value) : undefined;
  const target = formatPath(path);
  return origin ? { ...origin, message: `as ${target}: ${message}` } : { path: `${target} (as converted)`, message };
}

function errorOf(problems: Problem[]): SpecError {
  const distinct = new Map(problems.map((problem) => [JSON.stringify(problem), problem]));
  return new SpecError([...distinct.values()].sort((a, b) => (a.line ?? 0) - (b.line ?? 0)));
}

function failOn(problems: Problem[]): void {
  if (problems.length > 0) throw errorOf(problems);
}

/** Converts the files of one cluster. Bad input throws a `SpecError`. */
export async function importFiles(files: InputFile[], options: ImportOptions = {}): Promise<Imported> {
  if (options.region !== undefined && !region.safeParse(options.region).success)
    failOn([{ path: '--region', message: 'must be a region such as us-east-1' }]);
  const { format, sources } = await readSources(files);
  const conversion = new Conversion(options.region);
  const documents: Field[] = [];
  for (const source of sources) {
    if (formatOf(source) === format) documents.push(new Field(conversion, source, source.value));
    else setAside(source, format, conversion);
  }
  failOn(conversion.problems);

  const { name, spec } = read(format, documents);
  documents.forEach(noteLeftovers);
  // A value that is missing from a template causes other problems, which would only distract.
  failOn(conversion.placeholders);

  const draft = compact({ apiVersion: API_VERSION, kind: 'Cluster', metadata: { name }, spec });
  const { cluster, findings } = validateCluster(draft);
  const { problems, losses } = conversion;
  // Beside a problem of the input, one that points at no value of it most likely follows from that.
  const ofSpec = findings
    .map((finding) => problemOf(finding, draft, conversion))
    .filter(({ line }) => line || problems.length === 0);
  const all = [...problems, ...ofSpec, ...(options.strict ? losses : [])];
  if (!cluster || all.length > 0) throw errorOf(all);
  const notes = [...new Map(conversion.notes.map((note) => [JSON.stringify(note), note])).values()];
  return { cluster, notes, yaml: render(draft, FORMAT_NAMES[format], conversion) };
}

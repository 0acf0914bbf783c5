// The CLI uploads the local files that a spec names, and replaces each name with `upload://<sha256>`.
import type { ClusterInput } from './schema';

/** With or without its defaults. */
type Spec = NonNullable<ClusterInput['spec']>;

export interface FileReference {
  /** Such as `spec.addons[0].manifest`. */
  path: string;
  value: string;
  /** Only a manifest may be `https` or `s3`. */
  kind: 'local' | 'upload' | 'https' | 's3';
  /** It holds CA certificates, and is uploaded as clean PEM. */
  isCertificates?: true;
  /** Changes the spec in place. */
  set(value: string): void;
}

export const uploadUrl = (sha256: string): string => `upload://${sha256}`;

/** The checksum in an `upload://` URL. */
export const uploadedSha256 = (value: string): string | undefined => /^upload:\/\/([0-9a-f]{64})$/.exec(value)?.[1];

export function kindOfReference(value: string): FileReference['kind'] {
  return (['upload', 'https', 's3'] as const).find((scheme) => value.startsWith(`${scheme}://`)) ?? 'local';
}

function reference<K extends string>(holder: { [key in K]?: string }, key: K, at: string): FileReference[] {
  const value = holder[key];
  if (value === undefined) return [];
  const set = (next: string): void => {
    holder[key] = next;
  };
  return [{ path: `${at}.${key}`, value, kind: kindOfReference(value), set }];
}

function certificateFiles({ trustedCas = [] }: Spec): FileReference[] {
  return trustedCas.map((value, index) => ({
    path: `spec.trustedCas[${index}]`,
    value,
    kind: kindOfReference(value),
    isCertificates: true,
    set: (next) => {
      trustedCas[index] = next;
    },
  }));
}

export function fileReferences(spec: Spec): FileReference[] {
  const ofMachines = ({ files = [] }: Pick<NonNullable<Spec['controlPlane']>, 'files'>, at: string): FileReference[] =>
    files.flatMap((file, index) => reference(file, 'source', `${at}.files[${index}]`));
  return [
    ...certificateFiles(spec),
    ...reference(spec.api ?? {}, 'auditPolicy', 'spec.api'),
    ...ofMachines(spec.controlPlane ?? {}, 'spec.controlPlane'),
    ...(spec.workers ?? []).flatMap((group, index) => ofMachines(group, `spec.workers[${index}]`)),
    ...(spec.addons ?? []).flatMap((addon, index) => reference(addon, 'manifest', `spec.addons[${index}]`)),
  ];
}

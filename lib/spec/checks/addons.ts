import { CATALOGUE_NAMES } from '../catalogue';
import { kindOfReference, uploadedSha256 } from '../files';
import type { Finding, Path } from '../problems';
import type { ClusterSpec } from '../schema';
import { HTTPS_URL, S3_URL } from '../sections/values';
import { suggestion } from './issues';
import { finding, repeats } from './shared';

export function* referenceFindings(path: Path, value: string | undefined, mayBeRemote = false): Iterable<Finding> {
  if (value === undefined || !/^[a-z][a-z0-9+]*:\/\//i.test(value) || uploadedSha256(value)) return;
  if (kindOfReference(value) === 'upload') yield finding(path, 'an upload:// URL must end in a SHA-256 checksum');
  else if (!mayBeRemote) yield finding(path, 'must be a local file, not a URL');
  else if (!HTTPS_URL.test(value) && !S3_URL.test(value)) {
    yield finding(path, 'must be a local file, or an https:// or s3:// URL without credentials');
  }
}

/** YAML allows a key 1,024 characters, with its quotes. */
const LONGEST_KEY = 1024;

/** Helm reads its values as YAML, which cannot say all that JSON can. */
function* valueFindings(path: Path, value: unknown): Iterable<Finding> {
  if (typeof value === 'string' && /\p{Cs}/u.test(value))
    yield finding(path, 'holds half of a surrogate pair, which helm cannot read');
  if (typeof value !== 'object' || value === null) return;
  for (const [key, child] of Object.entries(value)) {
    const at = [...path, Array.isArray(value) ? Number(key) : key];
    if ([...JSON.stringify(key)].length > LONGEST_KEY)
      yield finding(at, `helm cannot read a key of more than ${LONGEST_KEY - 2} characters`);
    yield* valueFindings(at, key);
    yield* valueFindings(at, child);
  }
}

export function* addonFindings({ addons, api }: ClusterSpec): Iterable<Finding> {
  yield* referenceFindings(['api', 'auditPolicy'], api.auditPolicy);
  yield* repeats(
    addons.map(({ name }) => name),
    (index) => ['addons', index, 'name'],
  );
  for (const [index, { name, manifest, chart, values }] of addons.entries()) {
    const at = ['addons', index];
    if (manifest && chart) yield finding(at, 'has both a manifest and a chart: make them two add-ons');
    yield* referenceFindings([...at, 'manifest'], manifest, true);
    yield* valueFindings([...at, 'chart', 'values'], chart?.values);
    yield* valueFindings([...at, 'values'], values);
    if (values && chart)
      yield finding([...at, 'values'], "is for the catalogue's entries: a chart has its own, in chart.values");
    if (values && manifest)
      yield finding([...at, 'values'], "is for the catalogue's entries: a manifest has no values");
    if (!manifest && !chart && !CATALOGUE_NAMES.includes(name)) {
      const meant = suggestion(name, CATALOGUE_NAMES);
      const remedy = meant ? `did you mean "${meant}"?` : 'give it a manifest or a chart';
      yield finding([...at, 'name'], `${name} is not in the catalogue (${CATALOGUE_NAMES.join(', ')}); ${remedy}`, at);
    }
  }
}

/** A helm release is known by its name and namespace, and Slipway's own are named after what they install. */
export function addonWarnings({ addons, network: { cni } }: ClusterSpec): Finding[] {
  const own = [
    'kube-system/aws-cloud-controller-manager',
    ...{ cilium: ['kube-system/cilium'], calico: ['tigera-operator/calico'], none: [] }[cni],
  ];
  const message =
    "is also the name of Slipway's own release in that namespace, which this add-on replaces, and uninstalls when it is removed";
  return addons.flatMap(({ name, enabled, chart }, index) =>
    enabled && own.includes(`${chart?.namespace}/${name}`) ? finding(['addons', index, 'name'], message) : [],
  );
}

import type { Finding } from '../problems';
import type { ClusterSpec } from '../schema';
import { referenceFindings } from './addons';
import { finding, repeats } from './shared';

export function* companyFindings({ trustedCas = [], registries = [] }: ClusterSpec): Iterable<Finding> {
  for (const [index, file] of trustedCas.entries()) yield* referenceFindings(['trustedCas', index], file);
  yield* repeats(
    registries.map(({ host }) => host),
    (index) => ['registries', index, 'host'],
  );
}

export function companyWarnings({ registries = [], network: { mirror } }: ClusterSpec): Finding[] {
  const message =
    "is also network.mirror's host. Its credentials serve charts, and images that name it. Programs and other registries' images are fetched from the mirror without them";
  return registries.flatMap(({ host }, index) =>
    mirror?.split('/')[2]?.toLowerCase() === host ? finding(['registries', index, 'host'], message) : [],
  );
}

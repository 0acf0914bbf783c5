// Worker groups that have a version of their own.
import type { Finding } from '../problems';
import type { ClusterSpec } from '../schema';
import { endOfLifeWarning, isAcceptedVersion, NEWEST_VERSION, OLDEST_VERSION, skewProblem } from '../versions';
import { finding } from './shared';

export function* heldVersionFindings({ workers, kubernetesVersion }: ClusterSpec): Iterable<Finding> {
  for (const [index, { kubernetesVersion: held }] of workers.entries()) {
    if (!held) continue;
    const problem = isAcceptedVersion(held)
      ? kubernetesVersion && skewProblem(held, kubernetesVersion)
      : `${held} is not supported: use ${OLDEST_VERSION} to ${NEWEST_VERSION}`;
    if (problem) yield finding(['workers', index, 'kubernetesVersion'], problem);
  }
}

export function* heldVersionWarnings({ workers }: ClusterSpec, now: Date): Iterable<Finding> {
  for (const [index, { kubernetesVersion: held }] of workers.entries()) {
    const ended = held && endOfLifeWarning(held, now);
    if (ended) yield finding(['workers', index, 'kubernetesVersion'], ended);
  }
}

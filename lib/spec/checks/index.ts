// The rules that span fields. They run on a spec whose defaults are filled in.

import type { Finding } from '../problems';
import type { ClusterSpec } from '../schema';
import { seconds } from '../values/durations';
import { DEFAULT_ETCD_QUOTA_MIB } from '../values/limits';
import { endOfLifeWarning, isAcceptedVersion, NEWEST_VERSION, OLDEST_VERSION } from '../versions';
import { accessFindings } from './access';
import { addonFindings, addonWarnings } from './addons';
import { calendarFindings, calendarWarnings } from './calendar';
import { catalogueFindings, catalogueWarnings } from './catalogue';
import { companyFindings, companyWarnings } from './company';
import { flagFindings, flagWarnings } from './flags';
import { heldVersionFindings, heldVersionWarnings } from './held-versions';
import { machineFindings } from './machines';
import { networkFindings } from './network';
import { rangeFindings } from './ranges';
import { finding, poolsOf } from './shared';
import { tagFindings } from './tags';

function* versionFindings({ kubernetesVersion: version }: ClusterSpec): Iterable<Finding> {
  if (version && !isAcceptedVersion(version)) {
    yield finding(['kubernetesVersion'], `${version} is not supported: use ${OLDEST_VERSION} to ${NEWEST_VERSION}`);
  }
}

function* auditFindings({ api }: ClusterSpec): Iterable<Finding> {
  if (api.auditLogs?.cloudWatch && 'audit-log-path' in api.extraArgs) {
    const message = 'cannot move the audit log while api.auditLogs ships it';
    yield finding(['api', 'extraArgs', 'audit-log-path'], message, ['api', 'auditLogs']);
  }
}

export function specFindings(spec: ClusterSpec): Finding[] {
  const checks = [
    versionFindings,
    tagFindings,
    networkFindings,
    rangeFindings,
    machineFindings,
    flagFindings,
    auditFindings,
    accessFindings,
    addonFindings,
    catalogueFindings,
    companyFindings,
    calendarFindings,
    heldVersionFindings,
  ];
  return checks.flatMap((check) => [...check(spec)]);
}

/** The API server verifies each kubelet by the cluster's CA, and the certificates name only its id and its private address. */
function kubeletTrustWarnings(spec: ClusterSpec): Finding[] {
  const effect = 'so `kubectl logs` and `exec` fail';
  const types = spec.api.extraArgs['kubelet-preferred-address-types'] ?? 'InternalIP';
  const ownCertificates = poolsOf(spec).filter(([, { kubelet }]) => 'tls-cert-file' in kubelet.extraArgs);
  return [
    ...(types.startsWith('InternalIP')
      ? []
      : [
          finding(
            ['api', 'extraArgs', 'kubelet-preferred-address-types'],
            `does not begin with InternalIP, the address in kubelets' certificates, ${effect}`,
          ),
        ]),
    ...ownCertificates.map(([path]) =>
      finding(
        [...path, 'kubelet', 'extraArgs', 'tls-cert-file'],
        `replaces the certificate that the API server verifies, ${effect} unless the cluster's CA has signed it`,
      ),
    ),
  ];
}

export function specWarnings(spec: ClusterSpec, now: Date): Finding[] {
  const { kubernetesVersion, backup, lifecycle, workers } = spec;
  const ended = kubernetesVersion && endOfLifeWarning(kubernetesVersion, now);
  return [
    ended && finding(['kubernetesVersion'], ended),
    backup.enabled &&
      seconds(backup.keep) < seconds(backup.every) &&
      finding(['backup', 'keep'], 'is shorter than backup.every, so only the newest backup is kept'),
    backup.keepCopies !== undefined &&
      !backup.copyTo &&
      finding(['backup', 'keepCopies'], 'does nothing without backup.copyTo'),
    lifecycle.ttl &&
      lifecycle.deletionProtection &&
      finding(['lifecycle', 'ttl'], 'has no effect while deletionProtection is on'),
    workers.every(({ max }) => max === 0) &&
      finding(['workers'], 'there are no workers, so ordinary pods have nowhere to run'),
    spec.controlPlane.etcd.quotaMiB > DEFAULT_ETCD_QUOTA_MIB &&
      spec.controlPlane.etcdVolume.size * 1024 < 2 * spec.controlPlane.etcd.quotaMiB &&
      finding(
        ['controlPlane', 'etcd', 'quotaMiB'],
        'is over half of etcdVolume.size, and defragmenting needs room for a second copy',
      ),
    ...heldVersionWarnings(spec, now),
    ...calendarWarnings(spec, now),
    ...flagWarnings(spec),
    ...kubeletTrustWarnings(spec),
    ...addonWarnings(spec),
    ...catalogueWarnings(spec),
    ...companyWarnings(spec),
  ].filter((each) => typeof each === 'object' && each !== null);
}

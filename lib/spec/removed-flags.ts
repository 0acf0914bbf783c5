// The flags and feature gates that each minor version of Kubernetes no longer takes, as far as is known. Pure.
//
// A test tries those of 1.34 on the real programs. The later ones are from the upgrade checks of Sidero Labs'
// go-kubernetes, which cite Kubernetes' changelogs, and have not been tried.
import { CONTROL_PLANE } from './groups';
import type { ClusterSpec } from './schema';
import { compareVersions } from './versions';

export const REMOVED_GATES: Record<string, string[]> = {
  '1.34': ['DevicePluginCDIDevices', 'LegacySidecarContainers', 'PodDisruptionConditions'],
  '1.35': ['SizeMemoryBackedVolumes'],
  '1.36': [
    'CSIMigrationPortworx',
    'HonorPVReclaimPolicy',
    'InTreePluginPortworxUnregister',
    'WatchFromStorageWithoutResourceVersion',
  ],
  '1.37': [
    'AnyVolumeDataSource',
    'DeclarativeValidationTakeover',
    'GangScheduling',
    'PreventStaticPodAPIReferences',
    'WorkloadAwarePreemption',
  ],
};

const REMOVED_KUBELET_FLAGS: Record<string, RegExp> = {
  '1.34': /^cloud-config$/,
  '1.35': /^pod-infra-container-image$/,
  // cAdvisor's.
  '1.37':
    /^(application-metrics-count-limit|(boot|machine)-id-file|container-hints|containerd(-namespace)?|enable-load-reader|event-storage-.*|global-housekeeping-interval|log-cadvisor-usage|storage-driver-.*)$/,
};

/** The newest version whose list is known to be whole. */
export const FLAGS_KNOWN_UP_TO = '1.34';

/** The `extraArgs` of one program. */
export interface FlagSet {
  path: string;
  program: string;
  /** Whose version it runs. */
  pool: string;
  flags: Record<string, string>;
}

export function flagSetsOf({ api, controlPlane, workers }: ClusterSpec): FlagSet[] {
  const set = (
    path: string,
    program: string,
    { extraArgs }: { extraArgs: FlagSet['flags'] },
    pool = CONTROL_PLANE,
  ): FlagSet => ({
    path: `spec.${path}.extraArgs`,
    program,
    pool,
    flags: extraArgs,
  });
  return [
    set('api', 'kube-apiserver', api),
    set('controlPlane.controllerManager', 'kube-controller-manager', controlPlane.controllerManager),
    set('controlPlane.scheduler', 'kube-scheduler', controlPlane.scheduler),
    set('controlPlane.kubelet', 'kubelet', controlPlane.kubelet),
    ...workers.map(({ name, kubelet }) => set(`workers[${name}].kubelet`, 'kubelet', kubelet, name)),
  ].filter(({ flags }) => Object.keys(flags).length > 0);
}

/** Those that go after the version `from`, and by `to`. */
export function removedAmong({ program, flags }: FlagSet, from: string, to: string): { flag: string; gate?: string }[] {
  const between = <T>(byVersion: Record<string, T>): T[] =>
    Object.entries(byVersion).flatMap(([minor, value]) =>
      compareVersions(minor, from) > 0 && compareVersions(minor, to) <= 0 ? [value] : [],
    );
  const patterns = program === 'kubelet' ? between(REMOVED_KUBELET_FLAGS) : [];
  const gates: string[] = flags['feature-gates']?.match(/\w+(?=\s*=)/g) ?? [];
  return [
    ...Object.keys(flags).flatMap((flag) => (patterns.some((pattern) => pattern.test(flag)) ? [{ flag }] : [])),
    ...between(REMOVED_GATES)
      .flat()
      .flatMap((gate) => (gates.includes(gate) ? [{ flag: 'feature-gates', gate }] : [])),
  ];
}
